#!/bin/sh
# Compares cuprobe's verdicts with what real programs do on this machine's GPUs.
# shellcheck source-path=SCRIPTDIR
set -u

usage() {
    cat >&2 <<'END'
usage: run.sh [--seconds N] [--only CASE,...] [RECORDING]

  --seconds N   start nothing after N seconds (540)
  --only CASES  run just these, such as "torch,socket" for cases/NN-torch.sh and NN-socket.sh
  RECORDING     where to write every result (cuprobe-recording.txt)

PYTHON names the interpreter that has PyTorch (python3). The exit status is 0 if everything agrees,
1 after a problem, 2 if nothing could be checked, 3 if it was cut short, and 4 if it was cut short
after a problem.
END
    exit 2
}

bundle=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit 2
cuprobe=$bundle/bin/cuprobe
probe=$bundle/libexec/cuprobe/cuprobe-probe
experiment=$bundle/bin/experiment
seconds=540
only=

while [ $# -ge 2 ]; do
    case $1 in
    --seconds) seconds=$2 ;;
    --only) only=$2 ;;
    *) usage ;;
    esac
    shift 2
done
recording=${1:-cuprobe-recording.txt}
case $recording in -*) usage ;; esac
case $seconds in '' | 0* | *[!0-9]* | ???????*) usage ;; esac
for wanted in $(echo "$only" | tr , ' '); do
    set -- "$bundle"/cases/[0-9][0-9]-"$wanted".sh
    [ -f "$1" ] || usage
done

. "$bundle/lib/report.sh"
. "$bundle/lib/steps.sh"
. "$bundle/lib/gpus.sh"
. "$bundle/lib/compare.sh"
. "$bundle/lib/daemon.sh"

# The simulated driver cannot start without this variable, and cannot carry the CUDA runtime.
if [ -n "${CUDA_SIM_SCENARIO:-}" ]; then
    source=simulated api=driver
    echo "SIMULATED: nothing below was measured on a GPU."
else
    source=hardware api=runtime
fi

scratch=$(mktemp -d) || exit 2
trap 'stop_everything; rm -rf "$scratch"' EXIT
trap 'cut_short "a signal"' HUP INT TERM
# Fresh facts, no JIT cache to hide a missing compiler, and no MPS server to disturb.
export XDG_RUNTIME_DIR="$scratch" CUDA_CACHE_DISABLE=1 CUDA_MPS_PIPE_DIRECTORY="$scratch"
unset CUPROBE_SOCKET CUPROBE_MAX_AGE
unset CUDA_FORCE_PTX_JIT CUDA_FORCE_JIT CUDA_DISABLE_PTX_JIT CUDA_DISABLE_JIT

echo "cuprobe-recording 2 $source" >"$recording" || exit 2
record "machine $(date -u +%F) $(uname -mr)"
begin_case probe
probe_gpus

# The numbers put the most valuable cases first.
for case_file in "$bundle"/cases/[0-9][0-9]-*.sh; do
    case_name=$(basename "$case_file" .sh | cut -c 4-)
    case ",${only:-$case_name}," in
    *",$case_name,"*)
        begin_case "$case_name"
        # shellcheck source=/dev/null
        . "$case_file"
        ;;
    esac
done
finish
