#!/usr/bin/env bats
# rts-mcp, line by line: its options, both eras, approval, cancellation and a hostile client.
# shellcheck disable=SC2016,SC2153,SC2154 # jq's variables; variables of the helpers

load helpers/mcp-server
load helpers/internet

# Demands that the server does not start: misused TEXT OPTION...
misused() {
    expect 2 rts-mcp "${@:2}" </dev/null
    [[ -z $output && $stderr == "rts-mcp: "*"$1"* && ${#stderr_lines[@]} == 1 ]] ||
        fail "wanted: $1" "got: $output$stderr"
}

# Waits for the Nth elicitation/create, leaves it in $output, and sets $ASKED to its id.
asked() {
    eventually awk -v n="$1" '/"elicitation\/create"/ { n-- } END { exit n > 0 }' "$T/said"
    output=$(grep '"elicitation/create"' "$T/said" | sed -n "$1p")
    ASKED=$(jq .id <<<"$output")
}

# respond ID MEMBER
respond() {
    printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$1" "$2"
}

# What a repeated call carries: again STATE ACTION
again() {
    printf '%s,"requestState":%s,"inputResponses":{"approval":{"action":"%s"}}' "$(meta "$ASKS")" "$1" "$2"
}

@test "mcp-server: a mistake in the flags stops it at the start, with the cause on stderr alone" {
    misused 'needs --root DIR, --docs NAME=DIR or --fetch'
    misused '--shell needs --root' --shell --fetch
    misused 'rts-fs: --root' --root "$T/missing"
    misused '--docs takes NAME=DIR' --docs manual
    misused 'unknown option --frobnicate' --root "$W" --frobnicate=1
    misused '--waive needs --shell' --root "$W" --waive ls
    misused '--index needs --docs' --root "$W" --index index
    misused '--waive needs TEXT' --root "$W" --waive
    misused 'rts-safefetch: --timeout-ms takes a whole number' --fetch --timeout-ms soon
    misused 'there is no tool "write"' --root "$W" --needs-approval write
    misused 'rts-exec: --network takes none or default' "${SERVER[@]:1}" --shell --network all
    misused 'write --files-deny or --shell-deny' --root "$W" --shell --deny .env
    misused 'would not stop the shell' --root "$W" --shell --read-only
    for flag in approve shell-approve check describe text stdin-headers; do
        misused "unknown option --$flag" --root "$W" --shell --fetch "--$flag"
    done
}

# bats test_tags=root
@test "mcp-server: as root, the shell needs --user, and files then belong to that account" {
    needs_root "gives up root"
    misused 'with --user UID:GID' --root "$W" --shell
    serving "${SERVER[@]}"
    call 1 write_file '{"path":"new","content":""}' "$(meta)" >&7
    answered 1 false ''
    [[ $(stat -c %u:%g "$W/new") == "$ACCOUNT" && $(ps -o uid= "$PID") -eq ${ACCOUNT%:*} ]]
}

@test "mcp-server: the tools are those that the programs describe, with annotations" {
    mkdir manual
    list() {
        expect 0 "$@" < <(message 1 tools/list "$(meta)")
        output=$(jq -c .result.tools <<<"$output")
    }
    { rts-fs --root "$W" --describe && rts-fs --docs "m=$T/manual" --describe &&
        rts-exec --describe --max-timeout-ms 5000 && rts-safefetch --describe; } >described
    list "${SERVER[@]}" --docs m=manual --shell --max-timeout-ms 5000 --fetch
    holds --slurpfile all described 'map([.description, .inputSchema]) == [$all[].tools[] | [.description, .parameters]]'
    holds 'map(.name)[6:] == ["find", "docs_list_dir", "docs_read_file", "search", "shell", "fetch"]'
    holds 'map(select(.annotations | .destructiveHint and (.readOnlyHint or .idempotentHint | not)).name)
        == ["write_file", "edit_file", "shell"] and map(select(.annotations.openWorldHint).name) == ["fetch"]'

    list rts-mcp --docs m=manual
    holds 'map(.name) == ["find", "list_dir", "read_file", "search"] and all(.annotations.readOnlyHint)'
    list "${SERVER[@]}" --files-read-only --shell --network default
    holds 'map(.name) == ["read_file", "list_dir", "glob", "grep", "shell"] and .[4].annotations.openWorldHint'
}

@test "mcp-server: each option reaches the programs that have it" {
    mkdir manual
    printf '# Passwords\n\nReset yours under Settings.\n' >manual/help.md
    seq 100 | tee "$W/numbers" "$W/.env" >manual/numbers.txt
    GIVEN=yes KEPT=back serving "${SERVER[@]}" "${SHELL_TOO[@]}" --docs 'm=~/manual' --index=~/index --no-approval \
        --max-read-lines 2 --files-deny .env --shell-deny=rm --inherit-env GIVEN --at /workspace --quota-bytes 5000
    {
        hello
        call 1 find '{"query":"How do I reset a password?"}'
        call 2 read_file '{"path":"/workspace/numbers"}'
        call 3 docs_read_file '{"root":"m","path":"numbers.txt"}'
        call 4 read_file '{"path":".env"}'
        call 5 shell '{"command":"rm numbers"}'
        call 6 shell '{"command":"echo $PWD $GIVEN $KEPT; seq 3000"}'
        call 7 write_file "{\"path\":\"large\",\"content\":\"$(printf %6000s '')\"}"
        call 8 read_file '{"path":7}'
    } >&7
    answered 1 false 'help.md:1'
    answered 2 false 'offset 3'
    answered 3 false 'offset 3'
    answered 4 true .env
    answered 5 true denied
    answered 6 false '"stdout":"/workspace yes\n1\n'
    answered 7 true quota
    answered 8 true 'path: must be a string'
    compgen -G 'index/*.db'
    hang_up
}

@test "mcp-server: fetch reads a page as text, and refuses a private address" {
    internet
    routes '{"/": {type: "text/html", text: "<p>An <b>example</b>"}}'
    serving "$ENTER" rts-mcp --fetch --header 'X-Team: blue'
    { hello && call 1 fetch '{"url":"http://site.test/"}' && call 2 fetch '{"url":"http://127.0.0.1/"}'; } >&7
    answered 1 false '"text":"An example'
    holds '.result.structuredContent.status == 200'
    answered 2 true loopback
    internet_saw '.requests | map(.headers["x-team"]) == ["blue"]'
    hang_up
}

@test "mcp-server: a command reaches the host that is allowed, and the log names one that is not" {
    internet
    routes '{"/": {text: "welcome"}}'
    serving "$ENTER" "${SERVER[@]}" "${SHELL_TOO[@]}" --no-approval --allow-host site.test
    { hello && message 1 tools/list && call 2 shell '{"command":"curl -s site.test other.test"}'; } >&7
    answered 2 false welcome
    answer 1
    holds '.result.tools[-1].annotations.openWorldHint'
    internet_saw '.requests | map(.headers.host) == ["site.test"]'
    hang_up
    grep -q -- 'add --allow-host other.test' log
}

# bats test_tags=sanitize
@test "mcp-server: it agrees on a version, and each era has its own methods and fields" {
    expect 0 "${SERVER[@]}" < <(
        message 0 ping
        message 1 tools/list
        for version in 2024-11-05 2025-03-26 2025-06-18 2025-11-25 2026-07-28; do hello '{}' "$version"; done
        echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
        message 2 tools/list '"_meta":{"progressToken":1}'
        message 3 server/discover "$(meta)"
        message 4 server/discover "$(meta '{}' 2027-01-01)"
        message 5 server/discover "$(meta null)"
        message 6 server/discover
        message 7 ping "$(meta)"
        message 8 resources/list
        call 9 shell '{}'
        call 10 glob '[]'
        message 12345678901234567890 tools/call "$(meta)"',"name":"list_dir"'
    )
    [[ ${lines[-1]} == '{"jsonrpc":"2.0","id":12345678901234567890,"result":'*'"resultType":"complete"'* ]]
    holds -s 'map(select(.id == "hello").result.protocolVersion)
        == ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2025-11-25"]'
    holds -s 'map(select(.id != "hello")) | .[0].result == {} and (.[2].result | keys) == ["tools"]
        and (.[3].result | .supportedVersions == ["2026-07-28"] and .capabilities == {tools: {}} and .ttlMs == 0
            and ._meta["io.modelcontextprotocol/serverInfo"].name == "rts-mcp")
        and .[4].error.data == {supported: ["2026-07-28"], requested: "2027-01-01"}
        and map(.error.code) == [null, -32602, null, null, -32022, -32602, -32602, -32601, -32601, -32602, -32602, null]'
}

@test "mcp-server: a client that cannot ask is refused with the flag, and waived commands still run" {
    serving "${SERVER[@]}" "${SHELL_TOO[@]}" --waive ls --needs-approval write_file
    {
        hello '{"elicitation":{"url":{}}}'
        call 1 shell '{"command":"touch a"}'
        call 2 shell '{"command":"touch b"}' "$(meta)"
        call 3 write_file '{"path":"c","content":""}'
        call 4 shell '{"command":"ls"}'
        call 5 shell '{"command":"touch d","approve":true}'
    } >&7
    answered 1 true --no-approval
    answered 2 true --no-approval
    answered 3 true 'without --needs-approval write_file'
    answered 4 false '"exitCode":0'
    answered 5 true approve
    hang_up
    [[ -z $(ls "$W") ]]
}

# bats test_tags=sanitize
@test "mcp-server: a person is shown the real path and all of a command, and only their yes runs it" {
    touch "$W/Makefile" && ln -s Makefile "$W/notes" && own "$W"
    serving "${SERVER[@]}" "${SHELL_TOO[@]}" --shell-deny rm --needs-approval write_file
    { hello "$ASKS" && call 1 shell '{"command":"rm Makefile"}' && call 2 write_file '{"path":"../x","content":""}'; } >&7
    answered 1 true denied
    answered 2 true 'outside the root'

    call 3 write_file "{\"content\":\"$(printf %5000s '')\",\"path\":\"notes\"}" >&7
    asked 1
    holds '.params.message | test("^Allow this call of write_file\\?\n\npath: Makefile\ncontent:  *… and 904 more bytes$")'
    ln -sf other "$W/notes"
    { respond '"0123"' '"result":{"action":"accept"}' && call 4 write_file '{}' "$(again "$ASKED" accept)"; } >&7
    answer 4
    [[ $output == *-32602* && ! -s $W/Makefile ]]
    respond "$ASKED" '"result":{"action":"accept"}' >&7
    answered 3 false Makefile
    [[ -s $W/Makefile && ! -e $W/other ]]

    call 5 shell "{\"command\":\"ls$(printf %9000s '')\\n\\u001b[2K\\u202e; touch a\"}" >&7
    asked 2
    holds '.params.message | endswith(" \\n\\u001b[2K\\u202e; touch a")'
    respond "$ASKED" '"error":{"code":-32601,"message":"no"}' >&7
    answered 5 true 'failed to ask'

    call 6 shell '{"command":"touch b"}' >&7
    asked 3
    { cancel 6 && respond "$ASKED" '"result":{"action":"accept"}'; } >&7
    hang_up
    holds --argjson id "$ASKED" 'all(.id != 6) and last.method == "notifications/cancelled" and last.params.requestId == $id'
    [[ ! -e $W/a && ! -e $W/b ]]
}

# bats test_tags=sanitize
@test "mcp-server: a request state approves one run of one call" {
    serving "${SERVER[@]}" "${SHELL_TOO[@]}"
    local command='{"command":"echo ran >>log","timeout_ms":9000}' id
    # An answer to a question that was never put counts for nothing.
    call 1 shell "$command" "$(meta "$ASKS")"',"inputResponses":{"approval":{"action":"accept"}}' >&7
    answer 1
    holds '.result | .resultType == "input_required" and .inputRequests.approval.method == "elicitation/create"'
    first=$(jq .result.requestState <<<"$output")
    call 2 shell "$command" "$(meta "$ASKS"),\"requestState\":$first" >&7
    answer 2
    state=$(jq -e .result.requestState <<<"$output")
    {
        respond "$state" '"result":{"action":"accept"}'
        call 3 shell "$command" "$(again "$first" accept)"
        call 4 shell "$command" "$(again "${state%\"}0\"" accept)"
        call 5 shell '{"command":"echo other >>log","timeout_ms":9000}' "$(again "$state" accept)"
        call 6 grep "$command" "$(again "$state" accept)"
        call 7 shell '{"timeout_ms":9000,"command":"echo ran >>log"}' "$(again "$state" accept)"
        call 8 shell "$command" "$(again "$state" accept)"
    } >&7
    answered 7 false '"exitCode":0'
    call 9 shell "$command" "$(again "$state" accept)" >&7
    hang_up
    holds 'map(select(.error.code == -32602).id) == [3, 4, 5, 6, 8, 9]'
    [[ $(<"$W/log") == ran ]]
}

@test "mcp-server: eight calls run at once, 64 are held, and a cancelled one stops and makes room" {
    serving "${SERVER[@]}" "${SHELL_TOO[@]}" --no-approval
    hello >&7
    call 1 shell "$(asking "$(napping)")" >&7
    for id in {2..8}; do call "$id" shell "$(asking "sleep $NAP")"; done >&7
    eventually sleepers 10
    {
        call 9 write_file '{"path":"ninth","content":""}'
        for id in {10..65}; do call "$id" write_file '{"path":"cancelled","content":""}'; done
        call 9 list_dir '{}'
        message '"ping"' ping
    } >&7
    answer '"ping"'
    answered 65 true 'too many calls'
    answer 9
    holds '.error.message == "an unfinished call has this id"'
    [[ -z $(ls "$W") ]]

    for id in {10..64} 1 99; do cancel "$id"; done >&7
    eventually test -e "$W/ninth"
    sleepers 7
    # The end of stdin leaves calls a little time, and then stops them.
    hang_up
    holds 'map(select(.result.content[0].text? // "" | contains("is ending")).id) == [range(2; 9)] and all(.id != 1)'
    sleepers 0
    [[ $(ls "$W") == ninth ]]
}

@test "mcp-server: questions that a client never answers give way to new calls" {
    serving "${SERVER[@]}" --needs-approval list_dir
    for id in {1..64}; do call "$id" list_dir '{}' "$(meta "$ASKS")"; done >&7
    eventually awk 'END { exit NR < 64 }' said
    answer 1
    { call 65 glob '{"pattern":"*"}' "$(meta)" && call 66 list_dir '{}' "$(again "$(jq .result.requestState <<<"$output")" accept)"; } >&7
    answered 65 false ''
    answer 66
    holds '.error.message | contains("send the call again")'
    hang_up
}

@test "mcp-server: no command outlives the server, or its reader" {
    for signal in TERM KILL; do
        serving "${SERVER[@]}" "${SHELL_TOO[@]}" --no-approval
        call 1 shell "$(asking "$(napping)")" "$(meta)" >&7
        eventually sleepers 3
        kill -s "$signal" "$PID"
        eventually sleepers 0
    done
    mkfifo stdout
    serving sh -c 'exec "$@" >stdout' - "${SERVER[@]}" "${SHELL_TOO[@]}" --no-approval
    exec 8<stdout
    call 1 shell "$(asking "$(napping)")" "$(meta)" >&7
    eventually sleepers 3
    exec 8<&-
    wait "$PID"
    sleepers 0
}

# bats test_tags=sanitize
@test "mcp-server: it answers what is not a request with an error, and goes on" {
    expect 0 "${SERVER[@]}" < <(
        printf '\xef\xbb\xbf%s\r\n\r\n' "$(message 1 ping)"
        printf '%s\n' 'Hello' $'"\xff"' "$(printf '[%.0s' {1..100})" '[]' 7 '{"id":2,"method":"ping"}' '{"jsonrpc":"2.0","id":3}'
        message null ping
        message '{}' ping
        message "\"$(printf %1023s '')\"" ping
        printf '%s\n' '{"jsonrpc":"2.0","id":4,"result":null}' '{"jsonrpc":"2.0","id":null,"error":{}}' '{"jsonrpc":"2.0","method":"x"}'
        message 5 initialize
        printf %s "$(message 6 ping)"
    )
    holds -s 'map([.id, .error.code]) == [[1, null]] + [range(3) | [null, -32700]] + [range(2) | [null, -32600]]
        + [[2, -32600], [3, -32600]] + [range(3) | [null, -32600]] + [[5, -32602], [6, null]]'
}

# bats test_tags=plain
@test "mcp-server: the largest write passes, a longer line is dropped, and unread answers stop the reading" {
    writing() {
        printf '{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{%s,"name":"write_file","arguments":{"path":"big","content":"' "$1" "$(meta)"
        head -c "$2" /dev/zero | tr '\0' x
        echo '"}}}'
    }
    serving prlimit --as=$((256 << 20)) "${SERVER[@]}"
    { writing 1 $((300 << 20)) && writing 2 10000000; } >&7
    answered 2 false big
    hang_up
    holds 'length == 2 and (.[0].error.message | contains("32 MiB"))'
    [[ $(stat -c %s "$W/big") == 10000000 ]]

    # Each request of 200 bytes has an answer of 3,000, so all the answers would not fit in memory.
    yes "$(message 1 tools/list "$(meta)")" | head -n 100000 >requests
    mkfifo stdout
    exec 8<>stdout 9<requests
    background prlimit --as=$((256 << 20)) "${SERVER[@]}" <&9 >stdout
    has_stalled() { grep -q '^pos:.[1-9]' "/proc/$BASHPID/fdinfo/9" && [[ $(ps -o state= "$PID") == S ]]; }
    eventually has_stalled
    (($(awk '/^pos/ { print $2 }' "/proc/$$/fdinfo/9") < 2 << 20))
}

@test "mcp-server: it starts with each row of mcp-server.md" {
    mkdir manual
    local count=0
    while read -r row; do
        mapfile -t words < <(xargs printf '%s\n' <<<"$row")
        expect 0 "${SERVER[@]}" --shell "${words[@]}" < <(message 1 tools/list "$(meta)")
        holds 'any(.result.tools[]; .name == "shell")'
        count=$((count + 1))
    done < <(grep -oP '^\|[^|]+\|`\K--[^`]+' "$RTS_PREFIX/share/doc/rts/mcp-server.md")
    ((count > 5))
}
