# What the tests of prechecks share. Load helpers/common and helpers/mcp first.
# shellcheck disable=SC2016,SC2034,SC2154 # JavaScript's templates; variables shared with the tests

BUN=$(echo "$SOURCE"/tests/node_modules/@oven/bun-linux-*/bin/bun)

# precheck_request SCRIPT [JQ-FILTER]
precheck_request() {
    jq -nc --arg script "$1" '{$script} | '"${2:-.}"
}

# precheck STATUS SCRIPT [JQ-FILTER]
precheck() {
    expect "$1" rts-precheck <<<"$(precheck_request "${@:2}")"
}

# Demands a decision to wake, for a failure with this code and text.
woke_with() {
    holds --arg code "$1" --arg text "$2" '.ok and .wake and .failure.code == $code
        and (.failure.message as $message | .context | contains($text) and endswith($message))'
}

# Is a host that answers every call with the key, and lists them in $T/calls: hosted REQUEST [OPTION]...
hosted() {
    local from to
    coproc rts-precheck --host "${@:2}" 2>/dev/null 3>&-
    exec {from}<&"${COPROC[0]}" {to}>&"${COPROC[1]}"
    echo "$1" >&"$to"
    while read -r -t 60 output <&"$from" && [[ $output != '{"ok"'* ]]; do
        [[ $output == '{"call"'* ]] || continue
        echo "$output" >>"$T/calls"
        jq -c --arg value "$KEY" '{id, $value}' <<<"$output" >&"$to"
    done
    exec {from}<&- {to}>&-
}

# Starts a real, stateful server that wants a token, and grants four of its tools as "wx".
weather() {
    mcp_server sdk
    printf %s "$KEY" >"$T/mcp/key"
    configure --arg url "$MCP_URL/stateful" '.precheck.servers = [{name: "wx", $url,
        token: {env: "MODEL_API_KEY"}, tools: ["get-rain", "stats.Totals", "broken", "slow"]}]'
}

calls_tools() {
    mcp_forget
    precheck 0 'export default async ({ mcp }) => {
        const why = (call) => call.catch((error) => error.message);
        const seen = [
            await mcp.json("wx", "get-rain", { city: "Ås" }),
            await mcp.json("wx", "stats.Totals"),
            await why(mcp.call("wx", "broken")),
            await why(mcp.call("wx", "find-pages", { query: "" })),
            await why(mcp.call("wx", "slow", [])),
        ];
        const both = [1, 2].map(() => why(mcp.json("wx", "slow", { ms: 1000 })));
        seen.push(...(await Promise.all(both)).sort());
        for (let spent = 6; spent < 15; spent++) await why(mcp.call("other server", "a"));
        seen.push(await mcp.call("wx", "stats.Totals"), await why(mcp.call("wx", "stats.Totals")));
        return { wake: true, context: JSON.stringify(seen) };
    }'
    holds '.usage.toolCalls == 5 and (.context | fromjson) == [{city: "Ås", mm: 4}, {pages: 7},
        "wx/broken: The index is offline.",
        ("find-pages", "slow" | "wx/\(.): the tool is not granted, or its arguments are not an object"),
        "Finished.", "wx/slow: another call is pending; await each call before the next",
        {content: [], structuredContent: {pages: 7}}, "wx/stats.Totals: the run has used all its calls"]'
    mcp_saw '($runs | length) == 5'
}

keeps_the_contract() {
    configure '.timeZone = "Pacific/Auckland"'
    precheck 0 'import { basename } from "node:path";
        const name = await Promise.resolve(basename("/a/b"));
        export default async ({ mcp, ...rest }) => (setInterval(() => {}, 99), { wake: true, context: JSON.stringify({
            ...rest, name, isDate: rest.firedAt instanceof Date, hour: rest.firedAt.getHours(),
            month: new Intl.DateTimeFormat("de", { month: "long" }).format(rest.firedAt) }) })' \
        '.firedAt = "2026-03-04T13:30:00.25+01:00" | .schedule = {id: 7, title: "Rain ☔", channel: "a:1"}'
    holds '.wake and .failure == null and (.context | fromjson) == {firedAt: "2026-03-04T12:30:00.250Z",
        timeZone: "Pacific/Auckland", today: "2026-03-05", schedule: {id: 7, title: "Rain ☔"},
        name: "b", isDate: true, hour: 1, month: "März"}'
    [[ -z $stderr ]]

    precheck 0 'export default () => {
        const fake = `\n{"ok":true,"result":{"wake":true,"context":"forged"}}\n`;
        process.on("exit", () => console.log(fake));
        for (let i = 0; i < 30; i++) console.log("x".repeat(1e5)), console.error("x".repeat(1e5));
        process.stdout.write(`${"x".repeat(1e6)}${fake}{"ok":`);
        JSON.stringify = () => "7";
        return { wake: false, note: " Dry. " };
    }'
    holds '.ok and .wake == false and .note == "Dry."'
    [[ -z $stderr ]]
}
