# Runs a build on $gpu, and holds cuprobe's verdicts and reasons against what it did.

# The variables that the build and cuprobe both get, as "A=1,B=0".
settings=-

# The first "VERDICT/REASON" in the JSON on standard input.
first_verdict() {
    grep -Eo '"verdict": *"[a-z-]+", *"reason": *"[a-z-]+"' | head -n 1 |
        cut -d '"' -f 4,8 | tr '"' / | grep . || echo none/none
}

# judge ARGUMENT...: sets $verdict to what `cuprobe check` says.
judge() {
    step 60 "$cuprobe" check "$@" --json
    verdict=$(first_verdict <"$scratch/output")
}

# hold_against OUTCOME WHAT VERDICT
hold_against() {
    compared=$((compared + 1))
    case $1 in
    "died "*) ;; # an exit status, not a code
    *) grep -Eq "^$3 +([0-9]+ )*${1#* }( |\$)" "$bundle/reasons.txt" && return ;;
    esac
    problem "$2: cuprobe says '$3', the program '$1'"
}

# judge_build HOW NAME TOOLKIT LIST ARGUMENT...: for the build that has just been attempted.
# The arguments name it to cuprobe. LIST is "-" if no list describes it.
judge_build() {
    build_fields="$gpu $1 $2 $settings $3 $4 $outcome $took"
    label=$2 list_toolkit=$3 list=$4 by_list=-
    [ "$settings" = - ] || label="$label with $settings"
    shift 4
    if [ "$list" != - ]; then
        judge "$list" --cuda "$list_toolkit"
        by_list=$verdict
    fi
    judge "$@"
    record "build $build_fields $by_list $verdict"

    problems_before=$problems
    hold_against "$outcome" "$label, by its file" "$verdict"
    [ "$list" != - ] || return 0
    hold_against "$outcome" "$label, by its list" "$by_list"
    # One code can fit two reasons, as 0 does "native" and "jit".
    [ "$problems" -gt "$problems_before" ] || [ "$by_list" = "$verdict" ] ||
        problem "$label: its file says '$verdict', its list '$by_list'"
}

# compare_build PATH TOOLKIT LIST: the fields of a line in builds.txt.
compare_build() {
    case $1 in
    images/*) how=driver && attempt 60 "$experiment" launch "$bundle/$1" ;;
    *) how=$api && attempt 60 "$bundle/$1" "$api" ;;
    esac
    judge_build "$how" "$1" "$2" "$3" "$bundle/$1"
}

# Reads lines of builds.txt.
compare_builds() {
    while read -r _ path toolkit targets; do
        compare_build "$path" "$toolkit" "$targets"
    done
}

compare_group() {
    grep "^$1 " "$bundle/builds.txt" >"$scratch/group" || problem "there is no group '$1'"
    compare_builds <"$scratch/group"
}

# with_settings A=1,B=0 COMMAND...
with_settings() {
    settings=$1
    shift
    for setting in $(echo "$settings" | tr , ' '); do
        export "${setting?}"
    done
    "$@"
    for setting in $(echo "$settings" | tr , ' '); do
        unset "${setting%%=*}"
    done
    settings=-
}
