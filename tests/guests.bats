#!/usr/bin/env bats
# The docs, file and shell tools that a config gives to a sealed turn.
# shellcheck disable=SC2016,SC2154 # commands for the sandbox; variables set by bats and the helpers

load helpers/common
load helpers/host
load helpers/internet
load helpers/machine
load helpers/terminal

setup() {
    common_setup
    endpoint
    mkdir manual
    echo 'The ferry leaves at nine.' >manual/ferry.md
    echo 'hidden' >manual/.env
}

with_docs() {
    configure --arg path "$T/manual" ".docs = {roots: [{name: \"manual\", \$path}]} + ${1:-{\}}"
}

# As an ordinary user there may be no cgroup.
with_shell() {
    configure ".shell = {needsApproval: false, limits: {require: \"none\"}} + ${1:-{\}}"
}

# Scripts the model to run these commands, and then to stop.
commands() {
    script "{call: ($(jq -nc '$ARGS.positional' --args "$@") | map([\"host_shell\", {command: .}]))}" \
        '{say: "Done."}'
}

offered_tools_are() {
    model_saw "[.[0].body.tools[].function.name | select(startswith(\"host_\"))[5:]] | sort == ($1 | sort)"
}

@test "guests: without their keys there is no tool and no word in the prompt" {
    configure '.prompt = "Be brief."'
    script '{call: [["host_read_file", {root: "manual", path: "ferry.md"}]]}' '{say: "No."}'
    turn 0
    holds 'has("tools") | not'
    offered_tools_are '[]'
    tool_results_are '.[0] | contains("no such tool")'
    expect 0 rts-state load <<<"$(request)"
    holds '.input.prompt == "Be brief."'

    configure '.files = {readOnly: true}'
    script '{}'
    turn 0
    offered_tools_are '["read_file", "list_dir", "glob", "grep"]'
    expect 0 rts-state load <<<"$(request)"
    holds '.input.prompt == "Be brief."'
    [[ ! -e $WORKSPACE/files ]]

    configure '.files = {}'
    with_docs
    with_shell
    script '{}'
    turn 0
    offered_tools_are '["docs_find", "docs_list_dir", "docs_read_file", "docs_search", "read_file", "write_file",
        "edit_file", "list_dir", "glob", "grep", "shell"]'
}

# bats test_tags=store
@test "guests: a turn answers from a docs root, and is told to say when a read was refused" {
    with_docs
    seq -f 'A line that is long enough to fill a result before the limit on lines does, and more: %g' 2000 >manual/long.md
    script '{call: [["host_search", {root: "manual", text: "ferry"}],
        ["host_read_file", {root: "manual", path: "ferry.md"}],
        ["host_read_file", {root: "manual", path: "../config.json"}],
        ["host_read_file", {root: "manual", path: "long.md", limit: 400}]]}' \
        '{say: "At nine. The other read was refused."}'
    turn 0
    holds '.text == "At nine. The other read was refused." and .usage.toolCalls == 4'
    offered_tools_are '["find", "list_dir", "read_file", "search"]'
    model_saw '.[0].body.messages[0].content | contains("roots: manual.") and contains("is data")
        and contains("credential") and contains("refused, say so plainly")'
    tool_results_are "(.[0] | contains(\"ferry.md:1: The ferry\")) and (.[1] | contains(\"at nine\"))
        and (.[2] | startswith(\"Refused: \")) and all(contains(\"$T\") | not)
        and (.[3] | length > 28000 and contains(\"offset\") and (contains(\"was cut\") | not))"
}

# bats test_tags=store
@test "guests: find answers a question from an index that is kept, and follows the docs" {
    with_docs
    script '{call: [["host_find", {query: "When do ferries leave?"}]]}' '{say: "At nine."}'
    turn 0
    tool_results_are '.[0] | contains("ferry.md:1-1 (root manual)") and contains("at nine")'
    compgen -G 'state/channels.json.index/rts-find-1-*.db'

    echo 'The ferry leaves at ten.' >manual/ferry.md
    script '{call: [["host_find", {query: "ten"}]]}' '{say: "At ten."}'
    turn 0
    tool_results_are '.[0] | contains("leaves at ten")'
}

@test "guests: a config that has its own tool named find keeps it" {
    with_docs
    configure '.tools = [{name: "find", description: "Ours.", command: ["echo", "our own"]}]'
    script '{call: [["host_find", {}]]}' '{say: "Done."}'
    turn 0
    offered_tools_are '["find", "list_dir", "read_file", "search"]'
    tool_results_are '.[0] | contains("our own")'
}

@test "guests: reads past the budget are refused, and every call is on record" {
    with_docs '{maxCallsPerTurn: 3}'
    configure --arg log "$T/audit.jsonl" '.auditLog = $log'
    script '{call: (["ferry.md", ".env", "x" * 3000, "ferry.md"] | map(["host_read_file", {root: "manual", path: .}]))}' \
        '{say: "Enough."}'
    turn 0 hi '.turnId = "m1"'
    first=$output
    holds '.tools | map(.ok) == [true, false, false, false] and .[3].reason == "budget"
        and (.[0] | .name == "read_file" and .root == "manual" and .path == "ferry.md" and .bytes > 20
            and .ms >= 0 and (has("reason") | not))
        and .[1].path == ".env" and .[1].bytes == 0 and (.[2].path | length == 254)'
    tool_results_are '.[3] | startswith("Refused: no reads are left")'
    output=$(jq -sc 'map(select(.route == "/tools/read_file"))' audit.jsonl)
    holds 'map(.decision) == ["ok", "refused", "refused", "refused"] and .[3].rule == "budget"'
    run -1 grep -e ferry -e '\.env' audit.jsonl
    turn 0 hi '.turnId = "m1"'
    [[ $output == "$first" ]]

    # The next turn has a budget of its own, by hand too; and a failed turn keeps its record.
    script '{call: [["host_list_dir", {root: "manual"}]]}' '{say: "One file."}'
    expect 0 bash -o pipefail -c 'rts-state load | rts-broker -- rts-sandbox --worker | rts-state commit' <<<"$(request)"
    holds '.tools | map({name, ok}) == [{name: "list_dir", ok: true}]'
    script '{call: [["host_list_dir", {root: "other"}]]}' '{status: 400, body: {}}'
    turn 1
    holds '.error.code == "upstream" and (.tools | map({root, ok}) == [{root: "other", ok: false}])'
}

@test "guests: a config that would expose a secret, or could never work, is refused" {
    mkdir -p site/keys site/logs site/etc
    cp config.json good.json
    while IFS='|' read -r change message; do
        jq --arg t "$T" "def root(\$path): .docs.roots = [{name: \"a\", path: \"\(\$t)/\(\$path)\"}]; $change" \
            good.json >site/etc/config.json
        expect 2 rts-broker --config site/etc/config.json --check
        failed_with bad_config "$message"
    done <<'CASES'
root("site/etc")|docs.roots[0].path
root("site/keys") + {apiKey: {file: "\($t)/site/keys/model"}}|docs.roots[0].path
root("site/logs") + {auditLog: "\($t)/site/logs/audit"}|docs.roots[0].path
root("site/logs") + {workspaceRoot: "\($t)/site/logs/ws"}|docs.roots[0].path
root("absent")|docs.roots[0].path
.docs = {}|docs.roots
root("manual") + {tools: [{name: "search", description: "", command: ["true"]}]}|"search" is a name that "docs" takes
.files.needsApproval = ["write"]|files.needsApproval[0]
.files.deny = ["a/b"]|not a path
.files.deny = [".."]|not a path
. + {files: {readOnly: true}, shell: {}}|files.readOnly
. + {driver: "podman", shell: {}}|shell.image
.shell.allow = []|allows no command
.shell.allowRegex = ["(a"]|regular expression
. + {shell: {}, egress: {rules: [{host: "a.test", channels: ["a:b"], headers: {k: {host: true}}}]}}|egress.rules[0].headers.k: a guest's proxy cannot ask the host
.shell.env = {"A=B": "c"}|not a variable's name
CASES
    jq --arg t "$T" '.docs.roots = [{name: "a", path: "\($t)/site/keys"}]' good.json >site/etc/config.json
    expect 0 rts-broker --config site/etc/config.json --check
    # Routing and backups do not wait for a docs root to come back.
    rmdir site/keys
    expect 0 rts-state --config site/etc/config.json list
}

@test "guests: each channel has a folder of its own, within its quota and in its backups" {
    configure '.files = {maxBytes: 100, maxFiles: 3, deny: ["secrets"]}'
    script '{call: ([["a/plan.md", "ours"], ["big", "x" * 97], ["b", ""], ["c", ""], ["../memory.json", "[]"], ["secrets", ""]]
        | map(["host_write_file", {path: .[0], content: .[1]}]))}' '{say: "Saved."}'
    turn 0
    holds '.tools | map(.ok) == [true, false, true, false, false, false]'
    tool_results_are "all(contains(\"$T\") | not) and (.[1] | contains(\"quota\"))"
    [[ $(cd "$WORKSPACE/files" && find . -mindepth 1 | sort | xargs) == './a ./a/plan.md ./b' ]]

    script '{call: [["host_read_file", {path: "a/plan.md"}]]}' '{say: "Read."}'
    turn 0 hi '.channel = "test:other"'
    holds '.tools[0].ok == false'

    expect 0 rts-state backup backup.tar
    expect 0 rts-state purge "$CHANNEL"
    [[ ! -e $WORKSPACE ]]
    expect 0 rts-state restore --force backup.tar
    script '{call: [["host_read_file", {path: "a/plan.md"}]]}' '{say: "Read."}'
    turn 0
    tool_results_are '.[0] | contains("ours")'

    # pi-roundtable-sandbox let guests write the whole workspace.
    other=$(workspace_of test:other)
    rmdir "$other/files"
    ln -s "$WORKSPACE/files" "$other/files"
    script '{call: [["host_read_file", {path: "a/plan.md"}]]}' '{say: "Read."}'
    turn 0 hi '.channel = "test:other"'
    holds '.tools[0].reason == "bad_state" and (.warnings[0] | contains("is a link"))'
    tool_results_are '. == ["Error: the tool failed or is not available."]'
}

# bats test_tags=store
@test "guests: a shell works in the channel's folder, within its quota and its call's time" {
    configure '.files = {maxBytes: 1000000}'
    with_shell '{env: {GREETING: "a b"}}'
    script '{call: [["host_write_file", {path: "note", content: "from a tool\n"}],
        ["host_shell", {command: "pwd; cat note; echo $GREETING; echo from a shell >reply; env; ls -a .. /workspace/.."}],
        ["host_shell", {command: "seq 200000; chmod 0 ."}],
        ["host_read_file", {path: "reply"}],
        ["host_shell", {command: "i=0; while :; do head -c 400000 /dev/zero >$((i += 1)); sleep 0.1; done"}],
        ["host_shell", {command: "rm [0-9]*"}]]}' '{say: "Done."}'
    turn 0
    tool_results_are "(.[1] | fromjson | .exitCode == 0 and (.stdout | startswith(\"/workspace\nfrom a tool\na b\n\")))
        and (.[2] | length > 15000 and (fromjson | .stdout | startswith(\"1\n\") and endswith(\"200000\n\")))
        and (.[3] | contains(\"from a shell\")) and (.[4] | fromjson | .limit == \"quota\")
        and (.[5] | fromjson | .exitCode == 0)
        and all(contains(\"$T\") or contains(\"MODEL_API_KEY\") or contains(\"history.json\") | not)"

    configure '.callTimeoutMs = 6000'
    script '{call: [["host_shell", {command: "echo begun; sleep 600", timeout_ms: 600000}]]}' '{say: "Done."}'
    turn 0
    tool_results_are '.[0] | fromjson | .timedOut and .stdout == "begun\n"'
}

# bats test_tags=store
@test "guests: a shell has an account's name, UTF-8, and the config's time zone and open files" {
    configure '.timeZone = "Asia/Tokyo"'
    with_shell
    commands 'echo $(whoami) $(printf año | wc -m) $(date +%z) $(cat /proc/self/comm) $(ulimit -n)'
    turn 0
    tool_results_are '.[0] | fromjson | .stdout == "sandbox 3 +0900 cat 4096\n"'
    with_shell '{env: {TZ: "Asia/Kolkata"}, limits: {require: "none", openFiles: 300}}'
    commands 'date +%z; ulimit -n'
    turn 0
    tool_results_are '.[0] | fromjson | .stdout == "+0530\n300\n"'
}

@test "guests: a shell needs a cgroup, unless the operator waives it" {
    machine_without_cgroups
    configure '.shell = {needsApproval: false}'
    commands 'touch ran'
    expect 0 ./no-cgroups rts-turn <<<"$(request)"
    holds '.tools[0].reason == "sandbox_unavailable" and (.warnings[0] | contains("cgroup"))'
    [[ ! -e $WORKSPACE/files/ran ]]
    with_shell
    commands 'touch ran'
    expect 0 ./no-cgroups rts-turn <<<"$(request)"
    [[ -e $WORKSPACE/files/ran ]]
}

@test "guests: why a shell could not start is told to the operator, and not to the model" {
    with_shell
    mkdir prefix
    cp -r "$RTS_PREFIX"/{bin,libexec} prefix
    rm prefix/libexec/rts/exec/init
    commands true
    expect 0 prefix/bin/rts-turn <<<"$(request)"
    holds --arg path "$T/prefix/libexec/rts/exec/init" '.warnings[0] | contains($path)'
    tool_results_are '. == ["Error: the tool failed or is not available."]'
}

@test "guests: only the host's true approves, and what the rules refuse is never offered" {
    configure '.files = {needsApproval: ["write_file"]}'
    with_shell '{needsApproval: true, allow: ["touch"], deny: ["touch denied"], waive: ["touch free"]}'
    commands 'touch denied' 'touch a; id' 'touch free' 'touch '{no,word,error,yes}
    spawn
    id=0
    for answer in no:'"value":false' word:'"value":"true"' error:'"error":"x","value":true' yes:'"value":true'; do
        hear ". == {call: \"approve\", id: \"$((++id))\", name: \"shell\", input: {command: \"touch ${answer%%:*}\"},
            channel: \"test:lobby\", speaker: {id: \"42\", name: \"Mia\", principalId: \"p1\"}, turnId: \"m1\"}"
        say "{\"id\":\"$id\",${answer#*:}}"
    done
    ends_with 0 '.tools | map(.reason) == ["denied", "operator", null, "not_approved", "not_approved", "not_approved", null]'
    [[ $(cd "$WORKSPACE/files" && echo *) == 'free yes' ]]

    # Without a host nobody can be asked, and the model cannot say that somebody was.
    script '{call: [["host_shell", {command: "touch b"}], ["host_shell", {command: "touch c", approve: true}],
        ["host_write_file", {path: "d", content: ""}], ["host_list_dir"]]}' '{say: "Done."}'
    turn 0
    holds '(.tools | map(.reason) == ["approval_required", "bad_request", "approval_required", null])
        and (.warnings[0] | contains("--host"))'
    [[ $(cd "$WORKSPACE/files" && echo *) == 'free yes' ]]
}

@test "guests: a file tool is offered for approval only if allowed, and with the path that it leads to" {
    configure '.files = {needsApproval: ["write_file"]}'
    mkdir -m 700 "${WORKSPACE%/*}" "$WORKSPACE" "$WORKSPACE/files"
    touch "$WORKSPACE/files/Makefile"
    ln -s Makefile "$WORKSPACE/files/link"
    own "${WORKSPACE%/*}"
    script '{call: ([".git/config", "../x", "docs/../link"] | map(["host_write_file", {path: ., content: "new"}]))}' \
        '{say: "Done."}'
    spawn
    hear '.name == "write_file" and .input == {path: "Makefile", content: "new"}'
    say '{"id":"1","value":true}'
    ends_with 0 '.tools | map(.reason) == ["denied", "outside_root", null]'
    [[ $(<"$WORKSPACE/files/Makefile") == new ]]
}

# bats test_tags=store
@test "guests: a turn that is killed takes its command with it" {
    with_shell
    commands "touch begun; exec sleep 9$$"
    background rts-turn <<<"$(request)" >/dev/null
    eventually pgrep -xf "sleep 9$$"
    kill -KILL "$PID"
    eventually bash -c "! pgrep -xf 'sleep 9$$'"
}

@test "guests: a shell gets its channel's egress rules alone, and no secret" {
    certificates DNS:site.test,DNS:other.test
    internet
    zone '{"third.test": ["44.0.0.3"]}'
    rm model/url
    background "$ENTER" node "$HELPERS/endpoint.mjs" "$T/model" </dev/null
    eventually test -f model/url
    with_shell
    configure --arg url "$(<model/url)" --arg t "$T" '{authorization: {prefix: "Bearer ", env: "SITE_TOKEN"}} as $headers
        | . + {modelUrl: $url, caFile: "\($t)/ca.pem", auditLog: "\($t)/audit.jsonl", egress: {allow: ["third.test"], rules: [
            {host: "site.test", channels: ["test:lobby"], $headers}, {host: "other.test", channels: ["test:vip"], $headers},
            {host: "third.test", $headers}]}}'
    export SITE_TOKEN=site-token-0123456789
    fetch='for host in site other third; do curl -so /dev/null -w "%{http_code} " "$HTTP_PROXY/__broker/$host.test/"; done'
    commands "$fetch" 'env; cat /proc/*/environ'
    expect 0 "$ENTER" rts-turn <<<"$(request)"
    tool_results_are '.[0] | fromjson | .stdout == "200 403 403 "'
    model_saw '.[0].body.tools[-1].function.description | contains(": site.test.")'
    internet_saw '.connections == ["44.0.0.1"] and .requests[0].headers.authorization == "Bearer site-token-0123456789"'
    run -1 grep -F "$SITE_TOKEN" model/requests.jsonl audit.jsonl
    output=$(jq -sc . audit.jsonl)
    holds 'map([.channel, .principal, .turn]) | unique | length == 1'
    [[ $(grep -c site.test audit.jsonl) == 1 ]]

    commands 'echo "[$HTTP_PROXY]"; curl -s https://site.test/'
    expect 0 "$ENTER" rts-turn <<<"$(request hi '.channel = "test:other"')"
    tool_results_are '.[0] | fromjson | .stdout == "[]\n" and .exitCode != 0'
    internet_saw '.connections == [] and .queries == []'
    [[ -z $(ls -A run) ]]
}

@test "guests: rts chat asks for approval on a terminal, and never takes it from a pipe" {
    with_shell '{needsApproval: true}'
    commands $'touch one #\e[2K' 'touch two'
    open_terminal
    answer '[0]' 'rts chat --speaker Mia --channel test:lobby'
    answer 'Mia>' go
    sees '{"command":"touch one #\u001b[2K"}'
    answer '  Allow it? [y/N]' y
    sees '{"command":"touch two"}'
    answer '  Allow it? [y/N]' ''
    sees 'shell was refused: not_approved'
    [[ $(cd "$WORKSPACE/files" && echo *) == one ]]

    commands 'touch three'
    expect 0 rts chat --channel test:lobby <<<$'go\ny'
    [[ $output == *"only on a terminal"* && ! -e $WORKSPACE/files/three ]]
}

@test "guests: the guide's configs are valid" {
    awk '/^```/ { on = /json/; next } on' "$SOURCE/share/doc/tools.md" | sed "s|/srv|$T|" >parts.json
    mkdir -p api/auth && echo 'An example.' >api/auth/example.md
    jq -s 'add' config.json parts.json >whole.json
    expect 0 "${OFFLINE[@]}" rts-broker --config whole.json --check
    holds '.config | has("docs") and has("files") and has("shell") and (.egress.rules | length == 1)'
}
