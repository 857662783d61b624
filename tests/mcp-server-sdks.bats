#!/usr/bin/env bats
# rts-mcp with the official SDKs as its clients, and the line that mcp-server.md gives a client.
# shellcheck disable=SC2016,SC2153,SC2154 # jq's variables; variables of the helpers

load helpers/mcp-server

# Has a client mend a project whose test fails: mends VERSION CLIENT...
mends() {
    printf 'add() { echo $(($1 - $2)); }\n' >"$W/add.sh"
    printf '. ./add.sh\n[ "$(add 2 3)" = 5 ] && echo passed\n' >"$W/test.sh"
    own "$W"
    jq -n --arg w "$W" --arg secret "$T/secret" '
        def shell(command; answer): {name: "shell", arguments: {command: command}, answer: answer};
        [shell("sh test.sh"; "accept"),
         {name: "grep", arguments: {pattern: "^add"}},
         {name: "edit_file", arguments: {path: "\($w)/add.sh", old_string: "-", new_string: "+"}},
         shell("sh test.sh"; "accept"),
         shell("rm add.sh"; "decline"),
         shell("rm test.sh"; "cancel"),
         {name: "read_file", arguments: {path: "../secret"}},
         shell("cat \($secret)"; "accept"),
         shell("exec 9>lock; flock 9; touch begun; sleep 900"; "accept") + {cancelAt: "\($w)/begun"},
         shell("flock -w 20 lock echo freed"; "accept")]' >steps.json
    # The guide's entry, whose ~/project is $W.
    mapfile -t words < <(guide_example mcp-server.md json | jq -r '.mcpServers.rts | .command, .args[]')
    expect 0 "${@:2}" "${words[@]}" --user "$ACCOUNT" --run-root "$T/run" <steps.json

    holds --arg version "$1" '(.version // "unknown") == $version'
    holds '.tools | map(.name) == ["read_file", "write_file", "edit_file", "list_dir", "glob", "grep", "shell", "fetch"]
        and map(.annotations.readOnlyHint) == [true, false, false, true, true, true, false, true]'
    holds '.questions | length == 7 and .[2] == "Allow this call of shell?\n\ncommand: rm add.sh"'
    holds '.results | map(.isError? // false) == [false, false, false, false, true, true, true, false, false, false]'
    holds '.results | .[0].structuredContent.exitCode == 1 and (.[1].content[0].text | startswith("add.sh:1:"))
        and (.[3].content[0].text | fromjson) == {exitCode: 0, stdout: "passed\n", stderr: ""}
        and (.[7].structuredContent.stderr | contains("No such file"))
        and .[8] == "cancelled" and .[9].structuredContent.stdout == "freed\n"'
    [[ $output != *hush* && $(cd "$W" && sh test.sh) == passed ]]
}

@test "mcp-server: the TypeScript SDK's client edits and tests a project, under 2026-07-28" {
    mends 2026-07-28 node "$HELPERS/mcp-client.mjs" auto
}

@test "mcp-server: the TypeScript SDK's first major version does so after a handshake" {
    mends unknown node "$HELPERS/mcp-client.mjs" v1
}

@test "mcp-server: the Python SDK's client edits and tests a project, under 2026-07-28" {
    mends 2026-07-28 "$PYTHON" "$HELPERS/mcp-client.py" auto
}

@test "mcp-server: the Python SDK's client does so after a handshake" {
    mends 2025-11-25 "$PYTHON" "$HELPERS/mcp-client.py" legacy
}
