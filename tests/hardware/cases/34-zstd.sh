# Programs whose images are packed with zstd, which we believe to need driver 550.

on_each_kind compare_group zstd
