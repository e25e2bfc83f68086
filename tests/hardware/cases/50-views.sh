# Odd values of CUDA_VISIBLE_DEVICES. The driver says which GPUs it shows, with no context. cuprobe
# has to work the same out from the daemon's facts, or say that it cannot.

joined() {
    paste -s -d , - | grep . || echo none
}

compare_view() {
    step 60 env CUDA_VISIBLE_DEVICES="$1" "$probe" list
    shown=$(listed_gpus "$scratch/output" | joined)
    code=$(sed -n 's/^error cuInit //p' "$scratch/output")
    if [ -z "$code" ] && ! grep -qx listed "$scratch/output"; then
        problem "CUDA_VISIBLE_DEVICES='$1': the listing ended at '$(tail -n 1 "$scratch/output")'"
        return
    fi

    step 60 env CUDA_VISIBLE_DEVICES="$1" CUPROBE_SOCKET="$socket" "$cuprobe" status --json
    believed=$(grep -o '"uuid":"[^"]*"' "$scratch/output" | cut -d '"' -f 4 | joined)
    case $(grep -o '^{"error":"[a-z-]*"' "$scratch/output" | cut -d '"' -f 4) in
    undecided) believed=undecided ;;
    '') grep -q '"gpus":' "$scratch/output" || believed=no-reply ;;
    *) believed=no-reply ;;
    esac
    record "view ${code:-0} $shown $believed [$1]"
    [ "$believed" = undecided ] ||
        expect "the GPUs under CUDA_VISIBLE_DEVICES='$1'" "$shown" "$believed"
}

if start_daemon; then
    uuid=$(echo "$gpus" | head -n 1)
    prefix=${uuid%%-????-*}
    for value in '' -1 0 0,0 "$uuid,$prefix" "$prefix" 0,-1 0,999,0 999,0 0,two two,0 \
        ' 0' '0 ' +0 -0 00 0x0 0gpu 0-2 '0,' ,0 '0, 0' '"0"' all none NoDevFiles \
        GPU- "$uuid,0" "0,$uuid" "$uuid,$uuid" "${uuid}0" " $uuid" "${uuid#???-}" \
        "$(echo "$uuid" | tr a-f A-F)" "$(echo "$uuid" | tr GPUMI gpumi)" \
        "GPU-ffffffff-ffff,$uuid" MIG-0 1,0; do
        compare_view "$value"
    done
    stop_daemon
fi
