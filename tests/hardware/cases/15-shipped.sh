# Programs with several targets, as people ship them.

on_each_kind compare_group shipped
