# MCP servers for the tests. Load helpers/common first.
# shellcheck disable=SC2034 # variables shared with the test files

# Starts mcp-sdk.mjs or mcp-scripted.mjs, and sets $MCP_URL: mcp_server sdk|scripted
mcp_server() {
    mkdir -p "$T/mcp"
    mcp_script '{}'
    background node "$HELPERS/mcp-$1.mjs" "$T/mcp" </dev/null
    eventually test -f "$T/mcp/url"
    MCP_URL=$(<"$T/mcp/url")
}

mcp_forget() {
    : >"$T/mcp/requests.jsonl"
    : >"$T/mcp/runs.jsonl"
}

# Scripts the server anew: mcp_script [JQ-OPTION]... EXPRESSION
mcp_script() {
    jq -nc "$@" >"$T/mcp/script.json"
    mcp_forget
}

# Demands that a jq expression holds for the list of requests that the server has had. Each has
# method, verb, url, headers, text, body and port; $runs lists the runs of the SDK servers' tools.
mcp_saw() {
    [[ $(jq -s --slurpfile runs "$T/mcp/runs.jsonl" "$@" "$T/mcp/requests.jsonl") == true ]] ||
        fail "the MCP server did not see: ${*: -1}" "$(cut -c -900 "$T/mcp/requests.jsonl" | tail)"
}

# Configures mcp-program.py as the server "own", with the tool "do": mcp_program [MANNER]
mcp_program() {
    install -D "$HELPERS/mcp-program.py" "$T/server/main.py"
    printf 'Does things.' >"$T/server/description"
    # shellcheck disable=SC2016 # jq's variables
    configure --arg dir "$T/server" --arg manner "${1:-plain}" \
        '.mcp = [{name: "own", command: ["python3", "\($dir)/main.py", $manner], mounts: [$dir], tools: ["do"]}]'
}
