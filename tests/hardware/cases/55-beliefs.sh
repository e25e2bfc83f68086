# What we only believe about the driver. Each result is recorded, and none is a problem. Where a
# row names a KEY of the simulator, the replay compares the result with the simulator's default.

# observe NAME KEY COMMAND...
observe() {
    belief=$1 key=$2
    shift 2
    attempt 30 "$@"
    record "belief $gpu $belief $key $outcome"
    echo "  $belief: $outcome"
}

# load NAME KEY IMAGE [VARIABLE=VALUE...]
load() {
    belief=$1 key=$2 image=$bundle/images/$3
    shift 3
    observe "$belief" "$key" env "$@" "$experiment" launch "$image"
}

# confined RESTRICTION: compiles PTX under it.
confined() {
    observe "$1" - "$bundle/bin/confine" "$1" "$experiment" launch "$bundle/images/compute_50.ptx"
}

# Sets $no_jit to a variable that hides the driver's PTX compiler, behind a file that cannot load.
hide_jit() {
    mkdir -p "$scratch/no-jit"
    if [ "$source" = hardware ]; then
        : >"$scratch/no-jit/libnvidia-ptxjitcompiler.so.1"
        no_jit=LD_LIBRARY_PATH=$scratch/no-jit${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    else
        sed '1s/{/{"jit": false, /' "$CUDA_SIM_SCENARIO" >"$scratch/no-jit/scenario.json"
        no_jit=CUDA_SIM_SCENARIO=$scratch/no-jit/scenario.json
    fi
}

try_loading() {
    native=sm_$(gpu_arch).cubin
    cache="CUDA_CACHE_PATH=$scratch/jit-cache"
    hide_jit

    load wrong-cubin-lazy errors_at sm_53.fatbin CUDA_MODULE_LOADING=LAZY
    load wrong-cubin-eager wrong_arch sm_53.fatbin CUDA_MODULE_LOADING=EAGER
    load wrong-cubin-bare wrong_arch sm_53.cubin
    load cubin-from-13.0 newer_cubin cubins-13.0.fatbin
    load future-ptx-lazy errors_at future.fatbin CUDA_MODULE_LOADING=LAZY
    load future-ptx-eager ptx_too_new future.fatbin CUDA_MODULE_LOADING=EAGER
    load future-ptx-bare ptx_too_new future.ptx
    load future-ptx-beside-older older_ptx_fallback future-nearer.fatbin
    load ptx-for-121 wrong_arch_ptx compute_121.fatbin
    load ptx-for-121-bare wrong_arch_ptx compute_121.ptx
    load ptx-for-90a wrong_arch_ptx compute_90a.fatbin
    load ptx-for-90a-bare wrong_arch_ptx compute_90a.ptx
    load jit-disabled jit_disabled compute_50.fatbin CUDA_DISABLE_PTX_JIT=1
    load jit-disabled-bare-ptx jit_disabled compute_50.ptx CUDA_DISABLE_PTX_JIT=1
    load jit-disabled-bare-cubin jit_disabled "$native" CUDA_DISABLE_PTX_JIT=1
    load jit-forced-bare-cubin wrong_arch "$native" CUDA_FORCE_PTX_JIT=1
    load jit-missing jit_missing compute_50.fatbin "$no_jit"
    load jit-cached - compute_50.fatbin CUDA_CACHE_DISABLE=0 "$cache"
    load jit-cached-and-missing - compute_50.fatbin CUDA_CACHE_DISABLE=0 "$cache" "$no_jit"
    load jit-cache-without-home - compute_50.fatbin CUDA_CACHE_DISABLE=0 HOME=/proc/no-home
    observe newest-ptx ptx "$experiment" newest-ptx
    observe prefer-ptx - "$experiment" prefer-ptx "$bundle/images/cubins-and-ptx.fatbin"
    observe old-uuid old_uuid_is_parent "$experiment" compare-uuids
}

try_limits() {
    observe context-size - "$experiment" context-size
    observe context-size-one-connection - \
        env CUDA_DEVICE_MAX_CONNECTIONS=1 "$experiment" context-size
    observe context-size-no-stack - "$experiment" stackless-context-size
    observe address-space - "$experiment" address-space
    confined no-write-execute
    confined only-unix-sockets
    confined no-unix-sockets
    confined 2-gib-of-addresses
    for gap in 1 0; do
        observe "asan-shadow-gap-$gap" - env ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=$gap \
            "$experiment-asan" launch "$bundle/images/sm_$(gpu_arch).cubin"
    done
}

# In a container these can outnumber the GPUs that the driver lists.
count_matches() {
    belief=$1
    shift
    [ -e "$1" ] || shift
    record "belief - $belief - count $#"
}

on_each_kind try_loading
on_each_kind try_limits
count_matches device-nodes /dev/nvidia[0-9]*
count_matches proc-entries /proc/driver/nvidia/gpus/*
