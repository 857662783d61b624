# Runs groups of checks side by side and adds up their results, for .ci/run and scripts/test-matrix.

group_logs=$(mktemp -d)
trap 'rm -rf "$group_logs"' EXIT

# Starts a command in the background, with NAME before each line that it prints:
# start_group NAME COMMAND...
start_group() {
    {
        # bash has its background jobs ignore these signals, and some tests send them.
        env --default-signal=INT,QUIT "${@:2}" 2>&1 </dev/null | tee "$group_logs/$1.log" |
            sed -u "s/^/[$1] /"
        echo "${PIPESTATUS[0]} $SECONDS" >"$group_logs/$1.end"
    } &
}

# Waits for every group, prints the totals, and fails if any check failed. A command that does not
# end in its own totals, such as a linter, counts as one check.
finish_groups() {
    local log name status seconds good bad passed=0 failed=0
    wait
    for log in "$group_logs"/*.log; do
        name=$(basename "$log" .log)
        read -r status seconds <"${log%.log}.end"
        good=$((status == 0)) bad=0
        if [[ $(tail -n 1 "$log") =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed ]]; then
            good=${BASH_REMATCH[1]} bad=${BASH_REMATCH[2]}
        fi
        ((status == 0 || bad > 0)) || bad=1
        echo "== $name ended after $seconds s (passes: $good, failures: $bad)"
        # The first lines after a failure say which check failed, and what it saw.
        awk '/^not ok |FAILED/ { left = 7; print; next } /^#/ && left-- > 0 { print substr($0, 1, 400) }' "$log"
        passed=$((passed + good)) failed=$((failed + bad))
    done
    echo "$passed passed, $failed failed"
    ((failed == 0))
}
