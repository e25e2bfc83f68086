# Times one round with no stored facts, and sees that it gives its GPU memory back.

# Sets $used, to nothing if NVML cannot tell.
measure_memory() {
    step 30 "$bundle/bin/used-memory" "$gpu"
    used=$(cat "$scratch/output")
}

# The driver may take a moment to reclaim what a process held, and its own use wavers a little.
confirm_memory() {
    if ! read -r before <"$scratch/memory-$gpu"; then
        skip "NVML does not report the memory of $gpu"
        return
    fi
    is_back=false
    for _ in 1 2 3 4 5 6; do
        measure_memory
        [ -n "$used" ] && [ "$used" -le $((before + 8)) ] && is_back=true && break
        sleep 0.5
    done
    record "memory $gpu $before ${used:=unknown}"
    echo "  $gpu: $before MiB used before the round, $used after"
    "$is_back" || problem "the memory of $gpu did not come back"
}

for gpu in $gpus; do
    measure_memory
    cp "$scratch/output" "$scratch/memory-$gpu"
done

step 120 "$cuprobe" status
cat "$scratch/output"
if [ -S /run/cuprobe/cuprobe.sock ]; then
    skip "the round is not timed, as the installed cuprobed answers in place of the bundled one"
else
    record "time - round $took"
    echo "  the round: $took ms"
fi

for gpu in $gpus; do
    confirm_memory
done
