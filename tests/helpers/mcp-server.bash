# For the tests of rts-mcp.
# shellcheck disable=SC2016,SC2034,SC2154 # jq's variables; variables shared with the test files

load helpers/common
load helpers/exec

# "${SERVER[@]}" serves the files of $W, and "${SHELL_TOO[@]}" adds the shell.
setup() {
    exec_setup
    SERVER=(rts-mcp --user "$ACCOUNT" --root "$W")
    SHELL_TOO=(--shell --run-root "$T/run")
    ASKS='{"elicitation":{}}'
}

# The first message of the older era: hello [CAPABILITIES [VERSION]]
hello() {
    printf '{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"%s","capabilities":%s,"clientInfo":{"name":"test","version":"1"}}}\n' \
        "${2:-2025-11-25}" "${1:-"{}"}"
}

# What a request of the newer era carries: meta [CAPABILITIES [VERSION]]
meta() {
    printf '"_meta":{"io.modelcontextprotocol/protocolVersion":"%s","io.modelcontextprotocol/clientCapabilities":%s}' \
        "${2:-2026-07-28}" "${1:-"{}"}"
}

# message ID METHOD [MEMBERS-OF-PARAMS]
message() {
    printf '{"jsonrpc":"2.0","id":%s,"method":"%s","params":{%s}}\n' "$1" "$2" "${3:-}"
}

# call ID TOOL ARGUMENTS [MORE-MEMBERS]
call() {
    message "$1" tools/call "\"name\":\"$2\",\"arguments\":$3${4:+,$4}"
}

cancel() {
    printf '{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%s}}\n' "$1"
}

# Starts a server whose stdin is our descriptor 7, and whose stdout is $T/said: serving COMMAND...
serving() {
    rm -f "$T/stdin"
    mkfifo "$T/stdin"
    : >"$T/said"
    "$@" <"$T/stdin" >>"$T/said" 2>"$T/log" 3>&- &
    PID=$!
    echo "$PID" >>"$T/pids"
    exec 7>"$T/stdin"
}

# Waits for the answer to an id, and leaves it in $output.
answer() {
    eventually grep -q "^{\"jsonrpc\":\"2.0\",\"id\":$1,.*}}\$" "$T/said" || fail "$(<"$T/log")"
    output=$(grep "^{\"jsonrpc\":\"2.0\",\"id\":$1," "$T/said")
}

# Demands that a call's answer is or is not an error, and has this text: answered ID true|false TEXT
answered() {
    answer "$1"
    holds --argjson error "$2" --arg text "$3" \
        '.result | .isError == $error and (.content[0].text | contains($text))'
}

# Ends the server's stdin, demands a clean exit, and leaves all that it said in $output, as an array.
hang_up() {
    exec 7>&-
    wait "$PID" || fail "status $?" "$(<"$T/log")"
    output=$(jq -sc . "$T/said")
}
