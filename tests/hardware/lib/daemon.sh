# The bundled cuprobed, on a socket in the scratch folder.

# A daemon probes the whole machine, whatever CUDA_VISIBLE_DEVICES says.
daemon_is_welcome() {
    if [ -z "${every_gpu:-}" ]; then
        step 60 env -u CUDA_VISIBLE_DEVICES "$probe" list
        every_gpu=$(listed_gpus "$scratch/output" | sort)
    fi
    [ "$every_gpu" = "$(echo "$gpus" | sort)" ] && return
    skip "a daemon would probe GPUs that CUDA_VISIBLE_DEVICES leaves out"
    return 1
}

# ask REQUEST: over the raw socket.
ask() {
    step 90 "$bundle/bin/ask-socket" "$socket" "$1"
}

# start_daemon OPTION...: returns once it has answered. Its facts outlast it, to save rounds.
start_daemon() {
    daemon_is_welcome || return
    socket=$scratch/socket
    start_in_background "$bundle/bin/cuprobed" --socket "$socket" --state-dir "$scratch/state" "$@"
    daemon_pid=$background_pid
    for pause in 0.05 0.2 1 2 4; do
        sleep "$pause"
        ask status && return
        [ "$status" -eq 1 ] || break # it was reached, and hangs
    done
    problem "the daemon does not answer: $(tail -n 1 "$scratch/background")"
    stop_process "$daemon_pid"
    return 1
}

stop_daemon() {
    stop_process "$daemon_pid"
    expect "the daemon's exit status" 0 $?
}

# through_socket COMMAND...: for the cuprobe that it runs.
through_socket() {
    export CUPROBE_SOCKET="$socket"
    "$@"
    unset CUPROBE_SOCKET
}

# What the latest reply says about $gpu, up to the next GPU.
reply_for_gpu() {
    sed 's/"uuid":/\n&/g' "$scratch/output" | grep -m 1 "^\"uuid\":\"$gpu\""
}
