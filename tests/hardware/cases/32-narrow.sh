# Programs in which one source file has fewer targets than the other.

on_each_kind compare_group narrow
