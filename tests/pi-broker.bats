#!/usr/bin/env bats
# rts-pi-broker. Each scenario in tests/pi-broker plays rts-session and the worker around it.
# bats file_tags=sanitize

load helpers/common
load helpers/manual
load helpers/mcp
load helpers/messages

setup() {
    common_setup
    messages_endpoint
    # It looks for the broker in ../bin, as our programs do.
    install -D "$RTS_TEST_BIN/pi-owner" "$T/helpers/pi-owner"
    ln -s "$RTS_PREFIX"/{bin,libexec} "$T"
}

# scenario FILE NAME
scenario() {
    LIMIT=240 expect 0 node "$SOURCE/tests/pi-broker/$1.mjs" "$2" </dev/null
}

@test "pi-broker: a request is rebuilt block by block, for the profile's model" {
    scenario requests rebuilt
}

@test "pi-broker: server tools, remote media, other routes and bad JSON never reach the API" {
    scenario requests refused
}

@test "pi-broker: an image of 20 MiB passes, and one byte more does not" {
    scenario requests large
}

@test "pi-broker: effort, thinking and output stay within what the host has judged" {
    scenario requests effort
}

@test "pi-broker: the credential is the speaker's, and headers and beta flags are the host's" {
    scenario requests headers
}

@test "pi-broker: the official SDK streams through it, on one kept connection" {
    scenario streams sdk
}

@test "pi-broker: a stream that is cut ends in an error event" {
    scenario streams cut
}

@test "pi-broker: the API's errors pass with a few headers, and are logged" {
    scenario streams errors
}

@test "pi-broker: an echo of the key is caught across chunks and across deltas" {
    scenario streams echoes
}

@test "pi-broker: silence and the turn's deadline are bounded apart" {
    scenario streams deadlines
}

@test "pi-broker: a slow reader holds back the API, and a stream ends at 50 MiB" {
    scenario streams backpressure
}

@test "pi-broker: a host tool gets the bound identity, and its response is checked" {
    scenario tools host
}

@test "pi-broker: a command prints text or a response" {
    scenario tools command
}

@test "pi-broker: a private answer is withheld from a worker that cannot keep it, and the turn closes" {
    scenario tools private
}

@test "pi-broker: the official MCP client reaches the official servers of both eras" {
    mcp_server sdk
    scenario tools mcp
}

@test "pi-broker: a turn has one instance of a stdio server, with its speaker's key, and the pinned tools" {
    mcp_program
    scenario tools mcpProgram
}

@test "pi-broker: MCP allows only listed tools, and at startup none" {
    mcp_server sdk
    scenario tools mcpRefusals
}

@test "pi-broker: the worker's routes are relayed, and a body outside a turn is refused unread" {
    scenario turns relay
}

@test "pi-broker: four calls at once, a budget for the turn, and one bound on their bodies" {
    scenario turns slots
}

@test "pi-broker: quotas count turns and streamed tokens, and hanging up dodges nothing" {
    scenario turns quotas
}

@test "pi-broker: the audit log has each call and refusal, and nothing that was said" {
    scenario turns audit
}

@test "pi-broker: a config that could never work is refused at the start" {
    LIMIT=240 expect 0 "${OFFLINE[@]}" node "$SOURCE/tests/pi-broker/turns.mjs" config </dev/null
    expect 2 rts-pi-broker
    failed_with usage rts-session
    expect 2 rts-pi-broker --attached
}

# bats test_tags=root,plain
@test "pi-broker: only a call's own process holds its key, and ends with the turn" {
    needs_root "to read other processes' memory"
    scenario turns processes
}

@test "pi-broker: if any of its processes dies, all end, and no stream looks whole" {
    scenario turns deaths
}

@test "pi-broker: the manual's example streams an answer to a worker in its sandbox" {
    install -D "$SOURCE/tests/session/worker.sh" worker/worker.sh
    page_example rts-pi-broker.1 >worker/example.sh
    configure --arg t "$T" --arg url "$MESSAGES_URL" '.pi = {partyDir: "\($t)/party", upstream: $url, apiKey,
        profiles: {default: {model: "m"}}, limits: {require: "none"},
        workerDir: "\($t)/worker", entrypoint: ["/bin/bash", "/opt/rts-pi/worker.sh"]}'
    script '{say: "Welcome"}'
    expect 0 rts-session "$CHANNEL" <<<'{"op":"turn","speaker":{"id":"1","name":"Mia"},"text":"bash /opt/rts-pi/example.sh"}'
    holds '.text | contains("text_delta") and endswith("{\"type\":\"message_stop\"}")'
    model_saw 'map(.body | .stream and (.messages | tostring | contains("Hello"))) == [true]'
}
