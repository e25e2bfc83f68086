# Programs built with -rdc=true.

on_each_kind compare_group relocatable
