# PTX that is too new for the driver, beside code that is not. We believe that the nearest target
# is taken, and that there is no second choice.

on_each_kind compare_group mixed-ptx
