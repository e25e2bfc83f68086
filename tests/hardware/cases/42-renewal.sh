# A listing that is renewed keeps every launch result, and should cost no more than a cuInit.

compare_renewed() {
    expect "the GPU $gpu in a renewed listing" "$(cat "$scratch/before-$gpu")" "$(reply_for_gpu | targets)"
}

targets() {
    grep -Eo '"targets":\{[^}]*\}'
}

if start_daemon --max-age 0; then
    for gpu in $gpus; do
        reply_for_gpu | targets >"$scratch/before-$gpu"
    done
    ask status
    record "time - renewal $took"
    for gpu in $gpus; do
        compare_renewed
    done
    stop_daemon
fi
