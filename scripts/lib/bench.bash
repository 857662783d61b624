# What the suites in scripts/bench.d have to work with.
# shellcheck disable=SC2154,SC2034 # $work and $standin_url come from demo.bash; the suites use the rest

RUNS=${RUNS:-300}
ROUNDS=5
missed=0

bench_prepare() {
    export MODEL_API_KEY=sk-bench-0123456789abcdef
    demo_start_standin --key-env MODEL_API_KEY
    demo_write_config --arg url "$standin_url" \
        '{model: "stand-in", modelUrl: $url, apiKey: {env: "MODEL_API_KEY"}}'

    # The floor: bubblewrap and nothing else.
    mkdir "$work/nop-root"
    echo 'int main(void) { return 0; }' | "${CC:-cc}" -O2 -static -o "$work/nop-root/nop" -x c -
    chmod -R a+rX "$work/nop-root"
    bare_bwrap="bwrap --unshare-all --ro-bind $work/nop-root / /nop"

    echo "$(nproc) x $(sed -n 's/^model name[^:]*: //p' /proc/cpuinfo | head -n 1)," \
        "Linux $(uname -r), store on $(findmnt -no FSTYPE -T "$work"), $RUNS runs each"
}

# Runs a command as the account that the sandboxes run as.
as_account() {
    if [[ $EUID == 0 ]]; then
        setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
    else
        "$@"
    fi
}

# Times commands in alternating rounds, so that a busy moment hits them all: measure NAME COMMAND...
# A command is words with no shell, and may end in "<FILE". Its output goes to $work/NAME.out.
measure() {
    local round pairs=("$@") i
    for ((round = 0; round < ROUNDS; round++)); do
        for ((i = 0; i < $#; i += 2)); do
            measure_round "${pairs[i]}" "${pairs[i + 1]}"
        done
    done
}

measure_round() {
    local command=${2% <*} input=/dev/null
    [[ $2 != *" <"* ]] || input=${2##* <}
    # Not every hyperfine can give a command its stdin, so every command is started by this shim.
    [[ -x $work/with-stdio ]] || "${CC:-cc}" -O2 -static -o "$work/with-stdio" "$here/lib/with-stdio.c"
    chmod a+rx "$work/with-stdio"
    ${RUNNER-as_account} hyperfine --shell=none --style=none --warmup 3 --runs $((RUNS / ROUNDS)) \
        --export-json "$work/round.json" "$work/with-stdio $input $work/$1.out $command" 2>"$work/log" ||
        { cat "$work/log" "$work/$1.out" >&2 && return 1; }
    jq '.results[0].times[] * 1000' "$work/round.json" >>"$work/$1.times"
    rm "$work/round.json"
}

# In milliseconds.
median() {
    jq -s 'sort | .[length / 2 | floor]' "$work/$1.times"
}

# Demands that every run printed a result for which a jq expression holds: check_all NAME EXPRESSION
check_all() {
    jq -es --argjson runs "$(wc -l <"$work/$1.times")" "length >= \$runs and all($2)" "$work/$1.out" \
        >/dev/null || { echo "bench: $1 gave a wrong result: $(tail -n 1 "$work/$1.out")" >&2 && return 1; }
}

# report WHAT JQ-ARITHMETIC UNIT ('<=' | '>=') TARGET DETAIL
report() {
    local value verdict=met
    value=$(jq -n "$2")
    if [[ $(jq -n "$value $4 $5") != true ]]; then
        verdict=MISSED missed=$((missed + 1))
    fi
    printf '%-52s %6.2f %-2s (target %s %s: %s)  %s\n' "$1" "$value" "$3" "$4" "$5" "$verdict" "${6:-}"
}

# report_ratio WHAT NAME BASE-NAME ('<=' | '>=') TARGET
report_ratio() {
    local ours theirs
    ours=$(median "$2") theirs=$(median "$3")
    report "$1" "$ours / $theirs" x "$4" "$5" "$(printf '%.1f ms / %.1f ms' "$ours" "$theirs")"
}

bench_conclude() {
    ((missed == 0))
}
