# Which GPUs there are, and what the probe finds on each. Every case and the replay build on this.

# The UUIDs in a probe's output, in its order.
listed_gpus() {
    grep '^gpu ' "$1" | cut -d ' ' -f 2
}

# The compute capability of $gpu, without its dot.
gpu_arch() {
    grep -m 1 "^gpu $gpu " "$scratch/list" | cut -d ' ' -f 3 | tr -d .
}

# record_output PREFIX: a killed command may have left half a line, which `read` drops.
record_output() {
    while read -r line; do
        record "$1 $line"
    done <"$scratch/output"
}

# Sets $gpus, and $one_of_each_kind because GPUs of one kind give the same results.
probe_gpus() {
    step 120 "$probe" list
    record_output list
    cp "$scratch/output" "$scratch/list"
    gpus=$(listed_gpus "$scratch/list")
    if [ -z "$gpus" ]; then
        step 30 "$cuprobe" status
        cat "$scratch/output"
        echo "There is no GPU to check."
        exit 2
    fi

    one_of_each_kind='' kinds=' '
    for gpu in $gpus; do
        step 60 "$probe" "$gpu"
        record_output "probe $gpu"
        grep -qx 'done' "$scratch/output" ||
            problem "the probe of $gpu ended at '$(tail -n 1 "$scratch/output")'"
        case $kinds in *" $(gpu_arch) "*) continue ;; esac
        kinds="$kinds$(gpu_arch) "
        one_of_each_kind="$one_of_each_kind $gpu"
    done
}

# on_each_kind COMMAND...: runs it with $gpu as the only visible GPU.
on_each_kind() {
    for gpu in $one_of_each_kind; do
        export CUDA_VISIBLE_DEVICES="$gpu"
        "$@"
    done
    CUDA_VISIBLE_DEVICES=$(echo "$gpus" | paste -s -d , -)
}
