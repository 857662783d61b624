# rts-session with tests/session/worker.sh in a real sandbox. Load helpers/common first.
#
#   session 0 "$(does 'echo hi')" '{"op":"status"}'      # to the end of input; $output is a list
#   open_session --host; send "$(does hang)"; next '"call":"memory"'; answer '"value":""'
# shellcheck disable=SC2034,SC2154 # variables shared with bats and the test files

# Only root can count on a cgroup.
session_setup() {
    common_setup
    HOME_DIR=$T/party/test_lobby WORKSPACE=$T/party/test_lobby/workspace
    mkdir "$T/worker"
    cp "$SOURCE/tests/session/worker.sh" "$T/worker"
    cat >"$RTS_CONFIG" <<CONFIG
{$ACCOUNT_KEYS"runRoot":"$T/run","workspaceRoot":"$T/ws","stateFile":"$T/state/channels.json",
 "pi":{"partyDir":"$T/party","profiles":{"default":{"model":"m"}},"upstream":"http://127.0.0.1:1",
       "workerDir":"$T/worker","entrypoint":["/bin/bash","/opt/rts-pi/worker.sh"],
       "limits":{"require":"none"}}}
CONFIG
}

# The scripted Messages endpoint, for common.bash's `script` and `model_saw`.
messages_endpoint() {
    mkdir -p "$T/model"
    : >"$T/model/requests.jsonl"
    background node "$HELPERS/messages.mjs" "$T/model" </dev/null
    eventually test -f "$T/model/url"
    configure --arg url "$(<"$T/model/url")" '.pi.upstream = $url'
}

# What the worker runs before its first handshake, from stdin.
startup() {
    cat >"$T/worker/startup.sh"
}

# A turn in which the worker runs a shell command: does COMMAND [,"KEY":VALUE]
does() {
    local text=${1//\\/\\\\}
    text=${text//\"/\\\"}
    printf '{"op":"turn","speaker":{"id":"42","name":"Mia"},"text":"%s"%s}\n' "${text//$'\n'/\\n}" "${2:-}"
}

# Runs a session on these lines. $output is {results, events, log}: session STATUS LINE...
session() {
    printf '%s\n' "${@:2}" >"$T/requests"
    LIMIT=${LIMIT:-180} expect "$1" rts-session --events "$CHANNEL" <"$T/requests" || return
    output=$(jq -sc '{results: map(select(has("ok"))), events: map(select(.event and .event != "log")),
        log: map(select(.event == "log") | {level, message} + .fields)}' <<<"$output")
}

# Starts a session that stays, and sets $SESSION to its process: open_session [OPTION]...
open_session() {
    rm -f "$T/to" "$T/from"
    mkfifo "$T/to" "$T/from"
    rts-session "$@" "$CHANNEL" <"$T/to" >"$T/from" 2>"$T/stderr" 3>&- &
    SESSION=$!
    echo "$SESSION" >>"$T/pids"
    exec {TO}>"$T/to" {FROM}<"$T/from"
}

send() {
    printf '%s\n' "$@" >&"$TO"
}

# Reads up to the first line with this text, which is then $output. $T/seen has all so far.
next() {
    while IFS= read -r -t 120 -u "$FROM" output; do
        printf '%s\n' "$output" >>"$T/seen"
        [[ $output != *"$1"* ]] || return 0
    done
    fail "never came: $1" "$(tail -n 20 "$T/seen" "$T/stderr" | cut -c -600)"
}

# Sends a line, and reads the next result.
exchange() {
    send "$1"
    next '{"ok":'
}

# Answers the call in $output: answer '"value":…'
answer() {
    [[ $output =~ ^\{\"call\":\"[a-zA-Z]*\",\"id\":\"([0-9]+)\" ]]
    send "{\"id\":\"${BASH_REMATCH[1]}\",$1}"
}

# Ends its input, and demands this exit status. $output is the list of lines not yet read.
close_session() {
    local status=0
    exec {TO}>&-
    output=$(timeout 120 jq -sc . <&"$FROM")
    exec {FROM}<&-
    wait "$SESSION" || status=$?
    [[ $status == "$1" && ! $(<"$T/stderr") =~ Sanitizer|runtime\ error ]] ||
        fail "rts-session: wanted status $1, got $status" "$output" "$(<"$T/stderr")"
}

# Every process beneath this one.
descendants() {
    ps -eo pid=,ppid= | awk -v root="$1" '
        { parent[$1] = $2 }
        END { for (pid in parent) for (up = parent[pid]; up > 1; up = parent[up]) if (up == root) print pid }'
}

all_gone() {
    local list=$*
    ! ps -o state= -p "${list// /,}" | grep -qv Z
}

channel_is_free() {
    flock -n "$HOME_DIR" true
}
