#!/usr/bin/env bats
# The official MCP conformance suite, on rts-mcp and on the broker's client. mcp-server.md says
# which scenarios apply. Its servers listen on every address, so it runs in a network of its own.

load ../helpers/common

# The suite needs Node 22, which Debian lacks.
SUITE=("$SOURCE"/tests/node_modules/@oven/bun-linux-*/bin/bun
    "$SOURCE/tests/node_modules/@modelcontextprotocol/conformance/dist/index.js")

setup() {
    common_setup
    mkdir project
    background "$HELPERS/netns" "$T/net" node "$BATS_TEST_DIRNAME/bridge.mjs" \
        rts-mcp --user "$ACCOUNT" --root project --docs "manual=$RTS_PREFIX/share/doc" --shell --fetch </dev/null
    eventually test -f listening
}

# Demands that each scenario passes, but for the checks in excused.yml: passes VERSION SCENARIO...
passes() {
    local scenario side=(client --command "$BATS_TEST_DIRNAME/client.sh") failures=()
    [[ $BATS_TEST_DESCRIPTION != *rts-mcp* ]] || side=(server --url http://127.0.0.1:3000/)
    for scenario in "${@:2}"; do
        "$T/net/enter" "${SUITE[@]}" "${side[@]}" --spec-version "$1" --scenario "$scenario" \
            --expected-failures "$BATS_TEST_DIRNAME/excused.yml" &>report ||
            failures+=("$scenario" "$(grep -E 'FAILURE|WARNING|Error:|✗|✓|rts-' report)")
        sed -nE "s/^Passed: [1-9]/# $1 $scenario: &/p" report | grep . >&3 || failures+=("$scenario checked nothing")
    done
    ((${#failures[@]} == 0)) || fail "${failures[@]}"
}

@test "conformance: rts-mcp, after a handshake" {
    passes 2025-11-25 server-initialize ping tools-list tools-call-{simple-text,error,elicitation}
}

@test "conformance: rts-mcp, under 2026-07-28" {
    passes 2026-07-28 server-stateless caching tools-list tools-call-{simple-text,error} \
        input-required-result-{request-state,missing-input-response,result-type,unsupported-methods,tampered-state,validate-input}
}

@test "conformance: the broker's client, after a handshake" {
    passes 2025-11-25 initialize tools_call sse-retry json-schema-2020-12-preservation
}

@test "conformance: the broker's client, under 2026-07-28" {
    passes 2026-07-28 tools_call request-metadata http-{standard,custom,invalid-tool}-headers json-schema-ref-no-deref \
        json-schema-2020-12-preservation
}
