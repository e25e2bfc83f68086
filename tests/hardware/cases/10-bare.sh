# Times the least that a launch can cost: init, a context, and one cubin.

time_bare_launch() {
    attempt 60 "$experiment" launch "$bundle/images/sm_$(gpu_arch).cubin"
    if [ "$outcome" = "ok 0" ]; then
        record "time $gpu bare $took"
        echo "  a bare init, context and launch: $took ms"
    else
        skip "the bare launch on $gpu gave '$outcome'"
    fi
}

on_each_kind time_bare_launch

# Without persistence mode, the driver sets a GPU up anew for each first client, which can take
# seconds. Now that the cold starts are timed, one idle client spares all later steps that wait.
start_in_background "$experiment" linger
