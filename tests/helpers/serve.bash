# Running rts-serve. Load it after common.bash. A file with a teardown of its own calls
# serve_teardown there.
# shellcheck disable=SC2034,SC2154 # variables shared with bats and the test files

# Starts the service on the test's config, and sets SERVE_PID, SOCKET and URL (empty without
# serve.listen). Its stderr goes to $T/serve.err. Any arguments are a command to start it with.
serve() {
    : >"$T/serve.out"
    background "$@" rts-serve </dev/null >"$T/serve.out" 2>>"$T/serve.err"
    SERVE_PID=$PID
    eventually serve_has_spoken
    SOCKET=$(jq -er .socket "$T/serve.out") ||
        fail "rts-serve did not start" "$(cat "$T/serve.out" "$T/serve.err")" || return
    URL=$(jq -r '.url // ""' "$T/serve.out")
}

serve_has_spoken() {
    [[ -s $T/serve.out ]] || serve_has_ended
}

serve_has_ended() {
    ! kill -0 "$SERVE_PID" 2>/dev/null
}

# Runs a turn through the service, as `turn` does without it: via STATUS [TEXT [JQ-FILTER]]
via() {
    expect "$1" rts-turn --via "$SOCKET" <<<"$(request "${@:2}")"
}

# Prints the pid of one of the service's lasting children: child pool|monitors|runners|fronts|admission
child() {
    pgrep -n -P "$SERVE_PID" -f -- "--attached $1\$"
}

# Prints the pids of the runners. Under bwrap, each is the child of its keeper.
runners() {
    pgrep -P "$(pgrep -d , -P "$(child runners)")"
}

# Prints the pids of the service's descendants, or of those with this name.
family() {
    ps -eo pid=,ppid=,comm= | awk -v top="$SERVE_PID" -v name="${1:-}" '
        { parent[$1] = $2; command[$1] = $3 }
        END { for (pid in parent) {
            for (up = parent[pid]; up > 1 && up != top;) up = parent[up]
            if (up == top && (name == "" || command[pid] == name)) print pid
        } }' | sort -n
}

# Whether the service has so many processes with this name: has_processes N NAME
has_processes() {
    [[ $(family "$2" | wc -l) == "$1" ]]
}

all_live() {
    [[ $(ps -o stat= -p "${*//$'\n'/ }" | grep -cv Z) == "$(wc -w <<<"$*")" ]]
}

have_ended() {
    ! ps -o stat= -p "$*" | grep -qv Z
}

# SIGTERM alone would wait for turns that a failed test has left, so SIGINT follows it.
serve_teardown() {
    local said=
    if [[ -n ${SERVE_PID:-} ]]; then
        { kill -TERM "$SERVE_PID"; kill -INT "$SERVE_PID"; } 2>/dev/null || true
        wait "$SERVE_PID" 2>/dev/null || true
        said=$(<"$T/serve.err")
    fi
    common_teardown
    [[ -z $said ]] || echo "rts-serve said: $said"
    [[ ! $said =~ Sanitizer|runtime\ error ]]
}

teardown() { serve_teardown; }
