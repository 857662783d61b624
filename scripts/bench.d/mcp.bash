# What a sandbox adds to a stdio MCP server. The server is a few lines of sh, because a real one's
# own start varies by more than that.
# shellcheck disable=SC2154 # see scripts/lib/bench.bash

install "$here/../tests/helpers/mcp-small.sh" "$work/mcp-server"
variant mcp --arg server "$work/mcp-server" '.auditLog = .runRoot + "-mcp.jsonl" | .history.maxExchanges = 0
    | .mcp = [{name: "small", command: [$server], mounts: [$server], tools: ["ping"]}]'
jq -c '.text = "use mcp_0_ping {}"' "$work/hello.json" >"$work/mcp-call.json"
jq -c '.text = "use memory_get {\"scope\":\"speaker\"}"' "$work/hello.json" >"$work/mcp-none.json"
printf '%s\n' '{"id":1,"method":"initialize"}' '{"id":2,"method":"tools/call"}' >"$work/mcp-bare.json"

measure mcp-bare "$work/mcp-server <$work/mcp-bare.json" \
    mcp-call "rts-turn --config $work/mcp.json <$work/mcp-call.json" \
    mcp-none "rts-turn --config $work/mcp.json <$work/mcp-none.json"
check_all mcp-call '(.text | contains("pong")) and .warnings == null'
jq 'select(.route == "/mcp/small").durationMs' "$(jq -r .auditLog "$work/mcp.json")" >"$work/mcp-first.times"
report "a stdio server's start and first answer - the bare server's" "$(median mcp-first) - $(median mcp-bare)" ms '<=' 15 \
    "$(printf '%.0f ms - %.1f ms' "$(median mcp-first)" "$(median mcp-bare)")"
remark "a turn that starts and stops one - a turn with a built-in tool" "$(median mcp-call) - $(median mcp-none)" ms
