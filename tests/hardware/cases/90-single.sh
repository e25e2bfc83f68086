# One program for each target. They take longest and the probe has tried the same targets, so they
# come last, and those of the GPU's own generation first.

compare_single_targets() {
    generation="_$(($(gpu_arch) / 10))[0-9][af]\{0,1\}\$"
    grep '^single ' "$bundle/builds.txt" >"$scratch/single"
    {
        grep "$generation" "$scratch/single"
        grep -v "$generation" "$scratch/single"
    } >"$scratch/group"
    compare_builds <"$scratch/group"
}

on_each_kind compare_single_targets
