# The recording, the counts, and the ways in which a run ends.

compared=0
problems=0
current_case=start

record() {
    printf '%s\n' "$*" >>"$recording"
}

problem() {
    problems=$((problems + 1))
    record "problem $*"
    echo "PROBLEM: $*"
}

# expect WHAT EXPECTED ACTUAL
expect() {
    compared=$((compared + 1))
    [ "$2" = "$3" ] || problem "$1: expected '$2', got '$3'"
}

skip() {
    record "skipped $current_case $*"
    echo "  skipped: $*"
}

begin_case() {
    current_case=$1
    record "case $1 $(seconds_spent)"
    echo "[$(seconds_spent) s] $1"
}

summary() {
    echo "$compared comparisons, $problems problems ($source). The recording is $recording."
}

finish() {
    record "end $compared $problems"
    summary
    exit $((problems > 0))
}

cut_short() {
    trap '' HUP INT TERM
    record "cut $compared $problems"
    echo "CUT SHORT by $1, in the case '$current_case': $(summary)"
    exit $((3 + (problems > 0)))
}
