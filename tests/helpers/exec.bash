# For the tests of rts-exec. Load it after common.bash.
# shellcheck disable=SC2034,SC2154 # variables shared with the test files

# Makes the workspace $W, with $T/secret beside it. "${EXEC[@]}" runs rts-exec on it.
exec_setup() {
    common_setup
    W=$T/project
    mkdir "$W"
    echo hush >"$T/secret"
    own "$W"
    EXEC=(rts-exec --user "$ACCOUNT" --root "$W" --run-root "$T/run")
    AS_ACCOUNT=()
    [[ $EUID != 0 ]] || AS_ACCOUNT=(setpriv --reuid "${ACCOUNT%:*}" --regid "${ACCOUNT#*:}" --clear-groups)
    # What only this test's sleepers have in their arguments.
    NAP=900.$BASHPID
}

# The request for a command, without the cost of jq: asking COMMAND [MORE-JSON]
asking() {
    local text=${1//\\/\\\\}
    text=${text//\"/\\\"} text=${text//$'\n'/\\n} text=${text//$'\r'/\\r} text=${text//$'\t'/\\t}
    printf '{"command":"%s"%s}' "$text" "${2:+,$2}"
}

# Runs an approved command, and demands that it ran: runs COMMAND [OPTION]...
runs() {
    expect 0 "${EXEC[@]}" --approve "${@:2}" <<<"$(asking "$1")"
}

# The same, and demands status 0 and this stdout, less its last newline: prints TEXT COMMAND [OPTION]...
prints() {
    runs "${@:2}"
    holds --arg text "$1" '.exitCode == 0 and (.stdout | rtrimstr("\n")) == $text'
}

# Runs the form with "--", and demands this status: wraps STATUS [OPTION]... -- COMMAND...
wraps() {
    expect "$1" "${EXEC[@]}" "${@:2}"
}

# Starts an approved command, and sets $PID. Its result goes to $T/result.
starts() {
    background "${EXEC[@]}" --approve "${@:2}" <<<"$(asking "$1")" >"$T/result"
}

# Waits for what `starts` started, and demands that it ran.
finishes() {
    wait "$PID"
    output=$(<"$T/result")
}

sleepers() {
    [[ $(pgrep -cfx "sleep $NAP") == "$1" ]]
}

# A command that leaves three sleepers: one detached, one deaf to SIGTERM, and one that it waits for.
napping() {
    echo "(setsid sleep $NAP &); (trap '' TERM; sleep $NAP) & echo begun; sleep $NAP"
}

# Starts rts-egress in the private internet, for site.test with a key and other.test without.
proxy() {
    configure --arg ca "$T/ca.pem" '.caFile = $ca | .egress = {allow: ["other.test"], rules: [
        {host: "site.test", headers: {authorization: {prefix: "Bearer ", env: "MODEL_API_KEY"}}}]}'
    background "$ENTER" rts-egress --socket "$T/egress.sock" >"$T/egress.json" </dev/null
    eventually test -s "$T/egress.json"
    EXEC=("$ENTER" "${EXEC[@]}" --egress "$T/egress.sock")
}
