# The daemon, over its raw socket and through CUPROBE_SOCKET. It has to agree with the probe about
# each target, and with the programs that have run so far.

# compare_status WAY REQUEST: for the reply that has just come.
compare_status() {
    record "time - $1-$2 $took"
    for gpu in $gpus; do
        expect "the targets of $gpu in '$2' ($1)" \
            "$(grep "^probe $gpu ran " "$recording" | cut -d ' ' -f 4 | sort | paste -s -d , -)" \
            "$(reply_for_gpu | grep -Eo '"(sm|compute)_[0-9a-z]+":"ok"' | cut -d '"' -f 2 |
                sort | paste -s -d , -)"
    done
}

# hold_against_program WAY: for the $verdict about one line of the recording.
hold_against_program() {
    record "socket $gpu $1 $path $verdict"
    hold_against "$call $code" "$path, over the socket ($1)" "$verdict"
}

compare_checks() {
    grep "^build $gpu $api programs/[^ ]* - [^ ]* [^-]" "$recording" >"$scratch/ran" ||
        skip "no program has run on $gpu"
    while read -r _ _ _ path _ toolkit targets call code _; do
        through_socket judge "$targets" --cuda "$toolkit"
        hold_against_program named
        ask "check $targets --cuda $toolkit"
        verdict=$(reply_for_gpu | first_verdict)
        hold_against_program raw
    done <"$scratch/ran"
}

if start_daemon; then
    ask status
    compare_status raw status
    through_socket step 60 "$cuprobe" status --json
    compare_status named status
    on_each_kind compare_checks
    ask refresh
    compare_status raw refresh
    stop_daemon

    # A daemon allows one refresh in ten seconds, and a restart is quicker than that.
    if start_daemon; then
        through_socket step 90 "$cuprobe" refresh --json
        compare_status named refresh
        stop_daemon
    fi
fi
