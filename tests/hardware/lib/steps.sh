# Runs commands within the time budget. These functions may end the run, so they must not be called
# in a pipeline or inside $(...). They leave a command's output in $scratch/output.

now_ms() {
    echo $(($(date +%s%N) / 1000000))
}

started_ms=$(now_ms)
step_pid=
background_pids=

seconds_spent() {
    echo $((($(now_ms) - started_ms) / 1000))
}

# step SECONDS COMMAND...: sets $status, and $took in milliseconds.
step() {
    limit=$1
    shift
    began=$(now_ms)
    left=$((seconds - (began - started_ms) / 1000))
    [ "$left" -gt 0 ] || cut_short "the time budget"
    # Killing a client of the driver can harm the GPU, so the last step gets a moment to finish.
    allowed=$((limit < left + 5 ? limit : left + 5))

    # In the background, or a signal would have to wait for it.
    timeout -k 3 "$allowed" "$@" </dev/null >"$scratch/output" 2>"$scratch/errors" &
    step_pid=$!
    wait "$step_pid" 2>/dev/null
    status=$?
    step_pid=
    took=$(($(now_ms) - began))
    # A step that the budget ended has shown nothing.
    [ "$allowed" -eq "$limit" ] || [ "$took" -lt $((allowed * 1000)) ] ||
        cut_short "the time budget"
    return "$status"
}

# attempt SECONDS COMMAND...: for one that ends by printing "CALL CODE". Sets $outcome to that.
attempt() {
    step "$@"
    outcome=$(tail -n 1 "$scratch/output" | grep -Ex '[A-Za-z0-9_-]+ [0-9]+') ||
        outcome="died $status"
}

# Sets $background_pid. The command ends soon after the budget even if this script is killed.
start_in_background() {
    timeout --foreground -k 3 $((seconds - $(seconds_spent) + 15)) "$@" \
        </dev/null >"$scratch/background" 2>&1 &
    background_pid=$!
    background_pids="$background_pids $background_pid"
}

# Returns the command's exit status.
stop_process() {
    background_pids=$(echo "$background_pids " | sed "s/ $1 / /")
    kill "$1" 2>/dev/null
    wait "$1" 2>/dev/null
}

stop_everything() {
    for pid in $step_pid $background_pids; do
        stop_process "$pid"
    done
}
