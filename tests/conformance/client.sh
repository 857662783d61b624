#!/usr/bin/env bash
# The broker as the suite's client: client.sh URL. It lists the server's tools, declares those that
# the broker keeps, and has a guest call each of them, or make the calls that the scenario names.
set -euo pipefail

rts-broker --list-tools "$1" >listed.json
jq --arg url "$1" --slurpfile listed listed.json \
    '.mcp = [{name: "suite", url: $url, tools: $listed[0].tools}]' "$RTS_CONFIG" >suite.json
jq -c --argjson context "${MCP_CONFORMANCE_CONTEXT:-null}" '
    def remote: .remoteName // .name;
    .tools as $tools
    # One scenario wants the first schema back, to see what has become of it.
    | def example: .properties // {} | map_values({number: 2, object: $tools[0].parameters}[.type | tostring] // "x");
    ($context.toolCalls // [$tools[] | {name: remote, arguments: (.parameters | example)}])[]
    | .name as $name | .name = ($tools[] | select(remote == $name).name)
    | {method: "tools/call", params: .}' listed.json >calls.jsonl
[[ -s calls.jsonl ]] || exit 0

# shellcheck disable=SC2016 # the guest's variables
rts-broker --config suite.json -- sh -c '
    while read -r body; do
        curl -s --unix-socket "$RTS_BROKER_SOCKET" --data-binary "$body" http://broker/mcp/suite >&2
    done <calls.jsonl
    echo "{\"ok\":true,\"text\":\"-\"}"' <<<'{"channel":"a:1","speaker":{"id":"1","name":"M"},"text":"x"}'
