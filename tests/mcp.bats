#!/usr/bin/env bats
# MCP through the broker: real servers on the official SDKs, and scripted ones for their oddities.
# shellcheck disable=SC2016 # jq's variables
# bats file_tags=sanitize

load helpers/common
load helpers/mcp

FIND='{"method":"tools/call","params":{"name":"find","arguments":{"query":"cats"}}}'
SESSION='initialize: {result: {protocolVersion: "2025-03-26"}, headers: {"mcp-session-id": "s@N"}}'
MODERN='"server/discover": {result: {supportedVersions: ["2026-07-28"]}}'

# Starts a server, and configures it as "wiki" with a key and one tool: wiki sdk|scripted [PATH]
wiki() {
    mcp_server "$1"
    configure --arg url "$MCP_URL${2:-/mcp}" '.mcp = [{name: "wiki", url: $url,
        apiKey: {env: "MODEL_API_KEY"},
        tools: [{name: "find", remoteName: "find-pages", description: "Finds pages."}]}]'
    program guest <<'GUEST'
for body; do
    curl -s -w ' %{http_code}\n' --unix-socket "$RTS_BROKER_SOCKET" \
        --data-binary "$body" "http://broker/mcp/${SERVER:-wiki}"
done >answers
echo '{"ok":true,"text":"-"}'
GUEST
}

# Posts each body as a guest, in one turn. $ANSWERS gets each answer, a space and its status.
post() {
    expect 0 rts-broker -- "$T/guest" "$@" <<<'{"channel":"a:1","speaker":{"id":"1","name":"M"},"text":"x"}'
    mapfile -t ANSWERS <"$T/answers"
}

# Demands that the answers match these patterns.
# shellcheck disable=SC2053
answered() {
    local i=0 pattern
    for pattern; do
        [[ ${ANSWERS[i]} == $pattern ]] || fail "wanted: $pattern" "got: ${ANSWERS[i]}" "$stderr" || return
        i=$((i + 1))
    done
}

# Demands that the guest learnt nothing, the operator this, and that the tool was asked N times.
failed_telling() {
    answered 'Bad Gateway 502'
    [[ $output == *'"warnings":['*"$1"* && $stderr == *"$1"* && $output$stderr != *"$KEY"* ]] ||
        fail "the operator was not told: $1" "$stderr"
    [[ $(grep -c '"method":"tools/call"}$' "$T/mcp/requests.jsonl") == "$2" ]]
}

@test "mcp: a turn calls tools on each real server, with the entries that --list-tools gave" {
    endpoint
    wiki sdk
    printf %s "$KEY" >"$T/mcp/key"
    local path methods hello='"server/discover","initialize","notifications/initialized"'
    for path in stateless json stateful modern both; do
        configure --arg url "$MCP_URL/$path" '.mcp[0].url = $url'
        expect 0 rts-broker --list-tools wiki
        [[ $output != *'$schema'* && -z $stderr ]]
        configure --argjson listed "$output" '.mcp[0].tools = $listed.tools'
        mcp_forget
        script '{call: [["mcp_0_find_pages", {query: "cats"}], ["mcp_0_stats_totals"],
            ["mcp_0_broken"], ["mcp_0_locate", {region: "Tromsø\r\nX-Evil: 1"}]]}' '{say: "Found."}'
        turn 0
        holds '.text == "Found." and .usage.toolCalls == 4 and .warnings == null'
        model_saw '.[1].body.messages[-4:] | map(.content) ==
            ["Pages about cats", "{\"pages\":7}", "Error: The index is offline.", "In Tromsø\r\nX-Evil: 1"]'
        case $path in
        stateful) methods="[$hello,\"DELETE\"]" ;;
        modern | both) methods='["server/discover"]' ;;
        *) methods="[$hello]" ;;
        esac
        mcp_saw "map(.method) - [\"tools/call\"] == $methods"' and length - 4 == ('"$methods"' | length)
            and ($runs | length) == 4 and all(.headers["x-evil"] == null)'
        run -1 grep -F -e "$MCP_URL" <(jq -r .text "$T/model/requests.jsonl")
    done
}

@test "mcp: a real server that has lost the session gets a new one, and runs the tool once" {
    wiki sdk /stateful
    configure '.mcp[0].tools += [{name: "restart", description: ""}]'
    post '{"method":"tools/call","params":{"name":"restart","arguments":{}}}' "$FIND"
    answered '*Restarted*200' '*Pages about cats*"id":1*200'
    mcp_saw '($runs | map(.name)) == ["restart", "find-pages"] and .[-1].verb == "DELETE"
        and .[-1].headers["mcp-session-id"] == .[-2].headers["mcp-session-id"]'

    # The config's schema lacks the mark that the server's has.
    configure --arg url "$MCP_URL/modern" '.mcp[0].url = $url | .mcp[0].tools[0].remoteName = "locate"'
    mcp_forget
    post '{"method":"tools/call","params":{"name":"find","arguments":{"region":"north"}}}'
    answered '*In north*200'
    mcp_saw '($runs | length) == 1 and .[-1].headers["mcp-param-region"] == "north"'

    echo other >"$T/mcp/key"
    mcp_forget
    post "$FIND"
    failed_telling '/mcp/wiki: find: status 401: Not a key: Bearer [masked]' 0
    expect 1 rts-broker --list-tools "$MCP_URL/modern"
    failed_with upstream 'the server wants a key'
}

@test "mcp: a guest can send only a single tools/call of a declared tool" {
    wiki scripted
    post "[$FIND]" '"tools/call"' '{' '{"method":"tools/list"}' '{"method":"initialize","params":{"name":"find","arguments":{}}}' \
        "${FIND/find/find-pages}" "${FIND/find/find\\u0000}" '{"method":"tools/call","params":{"name":"find"}}' \
        '{"method":"tools/call","params":{"name":"find","arguments":[]}}' '{"method":"tools/call","params":7}'
    answered '*400' '*400' '*400' '*403' '*403' '*403' '*403' '*403' '*403' '*403'
    SERVER=other post "$FIND"
    answered '*404'
    mcp_saw 'length == 0'

    mcp_script '{"tools/call": {chunks: ["{\"id\":@ID,\"result\":{\"n\":-9007199254740993123}}"]}}'
    post '{"id":"x","extra":1,"method":"tools/call","params":{"name":"find","_meta":{},"task":{},
        "arguments":{"id":1234567890123456789}}}'
    answered '{"id":1,"result":{"n":-9007199254740993123}} 200'
    mcp_saw '(.[-1].text | endswith("\"params\":{\"name\":\"find-pages\",\"arguments\":{\"id\":1234567890123456789}}}"))
        and (.[-1].body | keys) == ["id", "jsonrpc", "method", "params"]
        and .[-1].headers["mcp-protocol-version"] == "2025-06-18"
        and all(.headers.accept == "application/json, text/event-stream")'
}

@test "mcp: the answer is found by its id, however the stream is written" {
    wiki scripted
    mcp_script '"{\"id\":@ID,\"result\":{\"n\":\"@N\"}}" as $ours | {"tools/call": [
        {open: true, chunks: ["id: 0\ndata:\n\n: comment\n\n", "data: {\"method\":\"notifications/message\"}\n\n",
            "data: {\"id\":@ID,\"method\":\"ping\"}\n\n", "data: {\"id\":2,\"result\":{}}\n\n", "data: nonsense\n\n",
            "data: {\"id\":3,\"error\":{}}\n\nevent: message\ndata: \($ours)\n\ndata: {\"id\":@ID,\"result\":{}}\n\n"]},
        {open: true, chunks: ["da", "ta: {\"id\":@ID,\r", "\ndata\r\ndata:\"result\":{\"n\":\"2\"}}\r", "\n", "\r"]},
        {open: true, chunks: ["\ufeffdata: \($ours)\r\r"]},
        {chunks: ["data: \($ours)"]},
        {chunks: ["[{\"id\":2,\"result\":{}},\($ours)]"]},
        {chunks: ["data: \($ours)\n\n"], headers: {"content-type": "application/json"}},
        {error: {code: -32602, message: "No such page"}}]}'
    post "$FIND" "$FIND" "$FIND" "$FIND" "$FIND" "$FIND" "$FIND"
    answered '{"id":1,"result":{"n":"'{1..6}'"}} 200' \
        '{"jsonrpc":"2.0","id":1,"error":{"code":-32602,"message":"No such page"}} 200'
    holds '.warnings == ["/mcp/wiki: status 200: No such page"]'
}

@test "mcp: a call that may have run is never sent again, and only the operator hears why" {
    wiki scripted
    local reply told
    while IFS='|' read -r reply told; do
        mcp_script --arg key "$KEY" "{$SESSION, \"tools/call\": $reply}"
        post "$FIND"
        failed_telling "$told" 1
    done <<'CASES'
{reset: true}|returned nothing
{status: 503, chunks: ["down, \($key) !"], headers: {"retry-after": "0"}}|status 503: down, [masked] !
{status: 400, error: {message: "bad city"}}|status 400: bad city
{status: 404, error: {message: "no such page"}}|status 404: no such page
{status: 406, id: "server-error", error: {message: "Not Acceptable"}}|status 406: Not Acceptable
{id: 2, result: {}}|no well-formed result
{result: 7}|no well-formed result
{chunks: ["data: {\"method\":\"x\"}\n\n"]}|no well-formed result
{chunks: ["data: " + "x" * 1048576], open: true}|larger than 1048576 bytes
{result: {resultType: "input_required", requestState: "x"}}|did not complete
{result: {content: [{text: @base64 "x\($key)"}]}}|repeats the credential
CASES
    configure '.callTimeoutMs = 3000'
    mcp_script '{"tools/call": {chunks: [": wait\n\n"], open: true}}'
    post "$FIND"
    failed_telling 'no whole answer in time' 1
}

@test "mcp: a lost session is begun again once, whether the server says 404 or 400" {
    wiki scripted
    local lost
    for lost in '{status: 404, chunks: []}' '{status: 400, id: null, error: {message: "No valid Session ID"}}'; do
        mcp_script "{$SESSION, \"tools/call\": [$lost, {result: {}}]}"
        post "$FIND"
        answered '*200'
        mcp_saw 'map(select(.method == "tools/call" or .verb == "DELETE").headers
            | [.["mcp-session-id"], .["mcp-protocol-version"]] | join(" ")) ==
            ["s1 2025-03-26", "s2 2025-03-26", "s2 2025-03-26"]'
    done
    mcp_script "{$SESSION, \"tools/call\": $lost}"
    post "$FIND"
    failed_telling 'No valid Session ID' 2
    mcp_script "{\"tools/call\": $lost}"
    post "$FIND"
    failed_telling 'No valid Session ID' 1
}

@test "mcp: older servers get a handshake, and ones that know none get the bare call" {
    wiki scripted
    local script
    while read -r script; do
        mcp_script "{$SESSION, $script}"
        post "$FIND" "$FIND"
        answered '*Done*200' '*Done*200'
        mcp_saw 'map(.method) == ["server/discover", "initialize", "notifications/initialized",
            "tools/call", "tools/call", "DELETE"] and .[3].body.id != .[4].body.id'
    done <<'CASES'
"server/discover": {status: 400, chunks: []}, "notifications/initialized": {status: 204, chunks: []}
"server/discover": {status: 404, chunks: ["<html>"]}, "notifications/initialized": {chunks: []}
"server/discover": {status: 500, chunks: []}, "notifications/initialized": {chunks: [":\n"], open: true}
"server/discover": {status: 400, error: {code: -32022, data: {supported: ["2025-11-25"]}}}, DELETE: {status: 405}
CASES
    mcp_script '{initialize: {status: 400, chunks: ["only tools/call"]}}'
    post "$FIND"
    answered '*Done*200'
    [[ -z $stderr ]]
    mcp_saw '.[-1].body == {jsonrpc: "2.0", id: 1, method: "tools/call", params: {name: "find-pages", arguments: {query: "cats"}}}'
}

@test "mcp: a handshake that goes wrong says why, and injects no header" {
    wiki scripted
    local script told calls
    while IFS='|' read -r script told calls; do
        mcp_script "{$script}"
        post "$FIND"
        failed_telling "$told" "$calls"
    done <<'CASES'
"server/discover": {status: 400, error: {code: -32020, message: "mismatch"}}|mismatch|0
"server/discover": {error: {code: -32021, message: "needs roots"}}|needs roots|0
"server/discover": {status: 400, error: {code: -32022, message: "too old", data: {supported: ["2031-01-01"]}}}|too old|0
"server/discover": {status: 307, headers: {location: "/mcp/?a"}}|try the url with a slash|0
initialize: {status: 503, chunks: ["starting"]}|status 503: starting|0
initialize: {result: {protocolVersion: "1\r\nX-Evil: 1"}}|is not valid|0
initialize: {result: {protocolVersion: "1"}, headers: {"mcp-session-id": "a\tb"}}|is not valid|0
initialize: {error: {message: "full"}}, "tools/call": {status: 400, chunks: []}|the handshake failed: status 200: full|1
CASES
}

@test "mcp: a modern server gets marked arguments as headers, which no value can break out of" {
    wiki scripted
    configure '.mcp[0].tools[0] += {remoteName: "søk", parameters: {properties: {
        a: {"x-mcp-header": "A"}, in: {properties: {b: {"x-mcp-header": "B"}}}}}}'
    mcp_script "{$MODERN}"
    local value bodies=()
    for value in '"us west"' '"a\r\nX-Evil: 1"' '" x"' '""' '"\u0000"' '"=?base64?eA==?="' -7 true \
        9007199254740991 9007199254740993 null '{}' "\"$(printf %4097s x)\""; do
        bodies+=('{"method":"tools/call","params":{"name":"find","arguments":{"a":'"$value"',"in":{"b":"c"}}}}')
    done
    post "${bodies[@]}"
    [[ ${ANSWERS[-1]} == *502 && $stderr == *'Mcp-Param-A has more than 4096 bytes'* ]]
    mcp_saw 'def encoded: "=?base64?\(@base64)?="; .[1:] | map(.headers["mcp-param-a"]) == ["us west",
            ("a\r\nX-Evil: 1", " x", "", "\u0000", "=?base64?eA==?=" | encoded), "-7", "true",
            "9007199254740991", null, null, null]
        and all(.headers | .["mcp-param-b"] == "c" and .["mcp-name"] == ("søk" | encoded) and .["x-evil"] == null)'

    configure '.mcp[0].tools[0].parameters.properties.a["x-mcp-header"] = "A: 1\r\nB"'
    expect 2 rts-broker --check
    failed_with bad_config "mcp[0]: tools[0].parameters: x-mcp-header: must be a header's name"
    configure '.mcp[0] |= {name, url: "http://example.com/mcp"}'
    expect 2 rts-broker --check
    failed_with bad_config 'mcp[0]: url: must be https://'
}

@test "mcp: the host gives the key for each call, and a missing key sends nothing" {
    endpoint
    wiki scripted
    configure '.mcp[0].apiKey = {host: true} | .mcp[0].apiKeyHeader = "x-api-key"'
    script '{call: [["mcp_0_find"], ["mcp_0_find"]]}' '{}'
    local line lines=() n=0
    coproc rts-turn --host 3>&-
    request >&"${COPROC[1]}"
    while read -r -t 30 line <&"${COPROC[0]}" && [[ $line != '{"ok"'* ]]; do
        lines+=("$line")
        [[ $line != '{"call"'* ]] || echo "{\"id\":\"$((++n))\",\"value\":\"secret-$n\"}" >&"${COPROC[1]}"
    done
    [[ ${lines[0]} == '{"event":"tool","name":"find","server":"wiki"}' && $line == '{"ok":true'* ]]
    [[ ${lines[1]} == '{"call":"mcpKey","id":"1","server":"wiki","channel":"test:lobby",'* ]]
    mcp_saw '.[-2:] | map(.headers["x-api-key"]) == ["secret-1", "secret-2"]'

    mcp_forget
    post "$FIND"
    failed_telling 'needs --host' 0
    mcp_saw 'length == 0'
}

@test "mcp: --list-tools makes names legal and unique, and leaves out what the config would refuse" {
    wiki scripted
    mcp_script '{"tools/list": [
        {result: {nextCursor: "", tools: [{name: "get-Item"}, {name: "getItem", title: "T"}, 7, {}]}},
        {result: {nextCursor: "", tools: [{name: "get-Item"}, {name: "get_item", description: "D"},
            {name: "3D"}, {name: "天気"}, {name: ("a" * 60)}, {name: ("a" * 61)},
            {name: "far", inputSchema: {"$ref": "https://example.com/s"}},
            {name: "twice", inputSchema: {properties: {a: {"x-mcp-header": "h"}, b: {"x-mcp-header": "H"}}}}]}}]}'
    RTS_CONFIG='' expect 0 rts-broker --user "$ACCOUNT" --list-tools "$MCP_URL/mcp"
    holds '.tools | map(.name) == ["get_item_2", "get_item_3", "get_item", "tool_3d", "tool", "a" * 48, "a" * 46 + "_2"]
        and map(.description)[:3] == ["get-Item", "T", "D"] and .[4].remoteName == "天気"'
    holds '.warnings | map(split(":")[0]) == ["far was left out", "twice was left out"]'
    mcp_saw 'map(select(.method == "tools/list").body.params) == [{}, {cursor: ""}]'
    configure --argjson listed "$output" '.mcp[0].tools = $listed.tools'
    expect 0 rts-broker --check

    mcp_script '{"tools/list": {result: {nextCursor: "@N", tools: [{name: "t@N"}]}}}'
    expect 0 rts-broker --list-tools wiki
    holds '(.tools | length) == 100 and (.warnings[0] | startswith("the list of tools goes on"))'
    mcp_script --arg key "$KEY" '{"tools/list": {result: {tools: [{name: "a", description: $key}]}}}'
    expect 1 rts-broker --list-tools wiki
    failed_with upstream 'repeats the credential'
    expect 2 rts-broker --list-tools wikki
    failed_with usage 'the name of a server'
}

@test "mcp: calls share a connection and carry the fixed headers, and the model keeps its own" {
    endpoint
    wiki sdk
    local path
    for path in json stateful modern; do
        configure --arg url "$MCP_URL/$path" '.mcp[0] += {$url, headers: {"X-Team": " blue "}, tools: ["find-pages"]}'
        mcp_forget
        script '{call: [range(8) | ["mcp_0_find_pages", {query: "cats"}]]}' '{say: "Found."}'
        turn 0
        holds '.usage.toolCalls == 8 and .warnings == null'
        model_saw '.[0].connection == .[1].connection'
        # On a busy machine, a stream may now and then end too late for its connection to be kept.
        mcp_saw 'all(.headers["x-team"] == "blue") and (map(select(.method == "tools/call").port) | unique | length) < 5'
    done
}

@test "mcp: a server's ping is answered, a stream that it closes is polled, and structured content is shown" {
    endpoint
    wiki sdk /resumable
    configure '.callTimeoutMs = 20000 | .mcp[0].tools = [{name: ("ping", "poll", "rooms"), description: "d"}]'
    script '{call: [["mcp_0_ping"], ["mcp_0_poll"], ["mcp_0_rooms"]]}' '{}'
    turn 0
    model_saw '.[1].body.messages[-3:] | map(.content) ==
        ["Pinged, and then got -32601.", "Polled.", "Found 2 rooms.\n{\"rooms\":[\"A\",\"B\"]}"]'
    mcp_saw '($runs | map(.name)) == ["ping", "poll", "rooms"] and any(.verb == "GET" and .headers["last-event-id"])'
}

@test "mcp: a stream that cannot be resumed fails its call, which is not sent again" {
    wiki scripted
    mcp_script "{$SESSION, \"tools/call\": {chunks: [\"id: 1\nretry: 0\ndata:\n\n\"]}, GET: {status: 404, chunks: [\"No such session\"]}}"
    post "$FIND"
    failed_telling "status 404" 1
}
