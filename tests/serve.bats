#!/usr/bin/env bats
# rts-serve on its Unix socket: its turns, its queue, its connections, and its life as a daemon.
# shellcheck disable=SC2030,SC2031,SC2154 # set by bats and the helpers
# bats file_tags=sanitize

load helpers/common
load helpers/host
load helpers/serve

# HTTP is there so that the tests can read the queue's length.
setup() {
    common_setup
    endpoint
    at_noon
    export API_TOKEN=a-token-for-the-tests-of-the-socket
    configure '.serve = {spareSandboxes: 1, listen: "127.0.0.1:0", token: {env: "API_TOKEN"}}
        | .auditLog = env.HOME + "/audit.jsonl"'
    PIDS=()
}

# Whether a line of /metrics has this value: gauge NAME VALUE
gauge() {
    curl -sS --noproxy '*' -H "Authorization: Bearer $API_TOKEN" "$URL/metrics" | grep -qx "rts_$1 $2"
}

# Starts a turn whose text is its name, with its result in NAME.json: start NAME CHANNEL GUEST
start() {
    background rts-turn --via "$SOCKET" >"$1.json" 2>/dev/null \
        <<<"{\"channel\":\"test:$2\",\"speaker\":{\"id\":\"$3\",\"name\":\"M\"},\"text\":\"$1\"}"
    PIDS+=("$PID")
}

# The same, for a turn that the model holds until the file `go` exists.
occupy() {
    script "{waitFor: \"$T/go\"}"
    start "$@"
    eventually model_was_called
}

# The same, for a turn that has to wait.
enqueue() {
    start "$@"
    eventually gauge turns_waiting $((${#PIDS[@]} - 1))
}

# Lets the model answer, and waits for the turns that were started.
release() {
    touch go
    wait "${PIDS[@]}" || true
    rm go
    PIDS=()
}

result_of() {
    eventually test -s "$1.json"
    output=$(<"$1.json")
    holds "$2"
}

ran_in_order() {
    model_saw --arg order "$*" \
        'map(.body.messages[-1].content | capture("\"message\":\"(?<t>\\w+)").t) | join(" ") == $order'
}

quota_has_used() {
    expect 0 rts-state quota "test:$1"
    holds ".quotas[0].used.$2"
}

reload() {
    : >serve.err
    kill -HUP "$SERVE_PID"
    eventually grep -q "$1" serve.err
}

# Sends every line of the file `requests`, and puts all that came of them in the directory $1.
record() {
    local line status
    mkdir "$1"
    script '{call: [["memory_set", {scope: "speaker", key: "k", text: "v"}], ["host_who", {}]]}' \
        '{say: "Noted."}' '{status: 400}' '{}'
    while read -r line; do
        status=0 && rts-turn "${@:2}" <<<"$line" >>"$1/results" 2>>"$1/stderr" || status=$?
        echo "$status" >>"$1/statuses"
    done <requests
    [[ -z ${SERVE_PID:-} ]] || { kill "$SERVE_PID" && wait "$SERVE_PID"; }
    sed -i -E 's/,"retryAfterMs":[0-9]+//' "$1/results"
    rts-state quota test:42 >"$1/quota"
    jq -c '[.headers, (.text | gsub("\\d\\d:\\d\\d:\\d\\d"; "") | gsub("call_\\d+"; ""))] | del(.[0]["content-length"])' \
        model/requests.jsonl >"$1/calls"
    jq -c 'del(.time, .turn, .durationMs)' audit.jsonl >"$1/audit"
    mv ws "$1"
    rm -r state audit.jsonl
}

@test "serve: its results, calls, files, quotas and audit log are those of rts-turn" {
    program judge <<<'grep -q FORBIDDEN && echo "{\"allow\":false}" || echo "{\"allow\":true}"'
    configure '.vision = true | .screen.command = [env.HOME + "/judge"]
        | .quotas = [{per: "principal", window: "month", turns: 5}]
        | .tools = [{name: "who", description: "Says who asks.",
            command: ["sh", "-c", "echo $RTS_SPEAKER_ID $RTS_TURN_ID $MODEL_API_KEY; ls /proc/self/fd; grep ^Sig[BI] /proc/self/status"]}]
        | .channels["test:other"] = {model: "other", prompt: "Be brief.", limits: {pids: 32}}'
    request | jq -c '(.turnId = "m1"), (.turnId = "m1"), (.turnId = "m1" | .text = "changed"),
        (.text = "the model refuses this"), (.text = "FORBIDDEN"), (.speaker.id = "666"),
        (.attachments = [{name: "a", data: "not base64"}]),
        (.attachments = [{name: "a", data: "aGk="}, {name: "b", data: "R0lGODlhAQABAAAAADs="}]),
        {ok: true, request: ., warnings: ["from an earlier step"]}, (.channel = "test:other" | .stream = true),
        (.text = "over quota"), (.turnId = "m1"), (.host = false), del(.text), null, [], {ok: true},
        {ok: true, route: "drop"}, {ok: false, error: {code: "quota", message: "earlier", retryable: false}}' >requests
    echo '{"channel":' >>requests

    rts-state block test:666
    record alone
    rts-state block test:666
    serve
    record served --via "$SOCKET"
    diff -r alone served
    output=$(<served/results)
    holds -s 'map(.error.code // "ok")[:12] == ["ok", "ok", "bad_request", "upstream", "refused", "refused",
        "bad_request", "ok", "ok", "ok", "quota", "ok"]'
    grep -q image_url served/calls
}

@test "serve: a host is asked for keys, tools and the screen, and gets the stream" {
    configure '.apiKey = {host: true} | .tools = [{name: "clock", description: "The time", host: true}]
        | .channels["test:screened"].screen = {host: true}'
    serve
    script '{call: [["host_clock", {}]]}' '{say: "Noon"}'
    spawn
    hear '.call == "apiKey" and .speaker.principalId == "p1"'
    say '{"id":"1","value":"first-key"}'
    hear '.call == "tool" and .name == "clock"'
    say '{"id":"2","value":"12:00"}' '{"id":"3","value":"second-key"}'
    hear '.call == "apiKey"'
    ends_with 0 '.text == "Noon" and .usage.toolCalls == 1'
    model_saw 'map(.headers.authorization) == ["Bearer first-key", "Bearer second-key"]'
    tool_results_are '. == ["12:00"]'

    # Answers that come with the request are not lost, and text arrives before the model has ended.
    script "{say: \"One two three four.\", holdFor: \"$T/go\", stays: true}"
    mkfifo lines
    exec 7<>lines
    say "$(request hi '.stream = true')" '{"id":"1","value":"key"}'
    background timeout 30 rts-turn --via "$SOCKET" --host <lines >stream.json
    eventually grep -q '"event":"text"' stream.json
    touch go
    wait "$PID"
    output=$(<stream.json)
    holds -s '.[-1].text == "One two three four." and (map(select(.event == "text").text) | add) == .[-1].text'

    CHANNEL=test:screened spawn
    hear '.call == "screen"'
    say '{"id":"screen-request","allow":false}'
    ends_with 1 '.error.reason == "screened"'

    via 2
    failed_with bad_config --host
}

@test "serve: it shares a store with rts-turn, whose clean-up leaves its sandboxes alone" {
    background node "$HELPERS/note-taker.mjs" "$T/url" </dev/null
    eventually test -s url
    configure --rawfile url url '.modelUrl = $url | .maxConcurrentTurns = 3'
    serve
    eventually has_processes 1 worker
    local spare n way
    spare=$(family worker)
    expect 0 rts-state gc
    turn 0 first
    [[ $(family worker) == "$spare" ]]

    for n in {0..11}; do
        way=()
        ((n % 2)) || way=(--via "$SOCKET")
        background rts-turn "${way[@]}" >"$n.json" \
            <<<"{\"channel\":\"$CHANNEL\",\"speaker\":{\"id\":\"1\",\"name\":\"M\"},\"text\":\"t$((n % 9))\",\"turnId\":\"$((n % 9))\"}"
        PIDS+=("$PID")
    done
    release
    output=$(cat ./[0-9]*.json)
    holds -s 'all(.ok) and (map(.text) | unique | length) == 9'
    expect 0 rts-state notes "$CHANNEL"
    holds '[.notes[].key] | sort == ["first", "t\(range(9))"]'
}

@test "serve: a sandbox waits for longer than a turn may take, and serves one turn" {
    configure '.turnTimeoutMs = 1000 | .channels["test:*"].turnTimeoutMs = 60000'
    serve
    eventually has_processes 1 worker
    local spare
    spare=$(family worker)
    sleep 1.2
    grep -qx $'Seccomp:\t2' "/proc/$spare/status"
    occupy first lobby 42
    kill -0 "$spare"
    release
    result_of first .ok
    eventually have_ended "$spare"
    [[ ! -s serve.err ]]
}

has_settled() {
    local count
    count=$(runners | wc -l)
    gauge turns_running 0 && gauge sandboxes_ready "$count" && has_processes "$count" worker
}

# Runs a turn once every runner is ready, and waits until exactly one waiting worker has ended.
take_oldest() {
    eventually has_settled
    local waiting
    waiting="$(family worker | xargs)"
    via "$@"
    has_one_less() { (($(ps -o pid= -p "$waiting" | wc -l) == $(wc -w <<<"$waiting") - 1)); }
    eventually has_one_less
}

@test "serve: a runner and its monitor go on after a plain turn, with a new sandbox, until maxTurnsPerRunner" {
    configure '.serve.maxTurnsPerRunner = 3 | .quotas = [{per: "principal", window: "month", turns: 9}]
        | .channels["test:b"] = {model: "other", apiKey: {env: "OTHER_KEY"}}'
    OTHER_KEY=another-key serve
    local first
    eventually has_settled
    first="$(runners) $(pgrep -P "$(child monitors)")"
    # The two runners take turns, so the first one serves the channels a, b and c.
    take_oldest 0 in-a '.channel = "test:a"'
    # The process that forks a runner's fronts, which is the older one, is replaced without a word.
    eventually has_processes 3 rts-front
    eventually has_settled
    kill -KILL "$(pgrep -o -P "${first% *}" rts-front)"
    for name in x b x; do take_oldest 0 "in-$name" ".channel = \"test:$name\""; done
    all_live "$first"
    take_oldest 0 in-c '.channel = "test:c"'
    eventually have_ended "$first"
    model_saw 'map([.body.model, .headers.authorization == "Bearer another-key", (.body.messages | length)])
        == [["m", false, 2], ["m", false, 2], ["other", true, 2], ["m", false, 4], ["m", false, 2]]'
    quota_has_used 42 'turns == 5'
    [[ ! -s serve.err ]]
}

@test "serve: a runner and its monitor end after a failure, a tool, an MCP server or a channel's own limits" {
    program noop <<<"echo done"
    configure '.tools = [{name: "noop", description: "Does nothing.", command: [env.HOME + "/noop"]}]
        | .channels["test:large"].limits.memoryMb = 700
        | .channels["test:listed"].mcp = [{name: "mute", command: ["true"], tools: ["do"]}]'
    serve
    local oldest
    ends_after() {
        eventually has_settled
        oldest="$(runners) $(pgrep -P "$(child monitors)")"
        take_oldest "$@"
        eventually have_ended "$oldest"
        eventually gauge sandboxes_ready 1
    }
    script '{status: 400}'
    ends_after 1
    script '{call: [["host_noop", {}]]}' '{}'
    ends_after 0
    ends_after 0 hi '.channel = "test:large"'
    ends_after 0 hi '.channel = "test:listed"'
}

@test "serve: a runner that is busy during a reload is not used again" {
    serve
    occupy old lobby 1
    configure '.model = "new"'
    reload "is reloaded"
    release
    script '{}'
    for _ in 1 2 3; do
        take_oldest 0
        holds '.model == "new"'
    done
}

# bats test_tags=root
@test "serve: another account cannot use the socket, even if its mode allows that" {
    needs_root "becomes a third account"
    configure '.serve.socket = env.HOME + "/serve.sock"'
    serve
    chmod 755 "$T"
    local stranger=(setpriv --reuid 65533 --regid 65533 --clear-groups rts-turn --via "$SOCKET")
    expect 2 "${stranger[@]}" <<<"$(request)"
    failed_with system "Permission denied"
    chmod 777 "$SOCKET"
    expect 2 "${stranger[@]}" <<<"$(request)"
    model_saw 'length == 0'
    as_account rts-turn --via "$SOCKET" <<<"$(request)"
}

@test "serve: a channel's turns run in their order, and a waiting turn has no process" {
    serve
    occupy t0 lobby 0
    for n in {1..6}; do enqueue "t$n" lobby $((n % 3)); done
    eventually has_processes 2 worker
    release
    ran_in_order t{0..6}
}

@test "serve: guests take turns at maxConcurrentTurns" {
    configure '.maxConcurrentTurns = 1'
    serve
    occupy a0 a0 a
    for name in a1 a2 a3 b1 b2 c1; do enqueue "$name" "$name" "${name:0:1}"; done
    release
    ran_in_order a0 b1 c1 a1 b2 a2 a3
}

@test "serve: the last sandboxes are kept for each guest's earliest turn" {
    configure '.serve.spareSandboxes = 3'
    serve
    eventually has_processes 3 worker
    kill -STOP "$(child runners)" # so that no more are started
    occupy a0 a0 a
    enqueue a1 a1 a
    start b0 b0 b
    eventually model_was_called 2
    release
    kill -CONT "$(child runners)"
    ran_in_order a0 b0 a1
}

@test "serve: past each bound of the queue a turn is busy at once, and free" {
    configure '.serve.maxWaiting = 3 | .maxWaitingPerChannel = 2 | .maxWaitingPerGuest = 1 | .maxConcurrentTurns = 1
        | .quotas = [{per: "all", window: "month", turns: 9}] | .channels["test:hasty"].turnTimeoutMs = 1000'
    serve
    occupy first lobby 1
    via 1 hi '.channel = "test:hasty"'
    failed_with busy maxConcurrentTurns
    enqueue second lobby 42
    via 1 hi '.channel = "test:other"'
    failed_with busy maxWaitingPerGuest
    enqueue third lobby 3
    via 1 hi '.speaker.id = "4"'
    failed_with busy maxWaitingPerChannel
    enqueue fourth other 4
    via 1 hi '.channel = "test:last" | .speaker.id = "5"'
    failed_with busy serve.maxWaiting
    holds '.error | .reason == "queue" and .retryable'
    release
    ran_in_order first second third fourth
    quota_has_used 42 'turns == 4'
}

@test "serve: a hang-up or a block ends a waiting turn, and a hang-up a running one" {
    configure '.quotas = [{per: "all", window: "month", turns: 9}]'
    serve
    occupy running lobby 1
    enqueue killed lobby 2
    enqueue signalled lobby 3
    enqueue blocked lobby 4
    enqueue last lobby 5
    kill -KILL "${PIDS[1]}"
    kill -TERM "${PIDS[2]}"
    result_of signalled '.error | .code == "cancelled" and .message == "the turn was cancelled"'
    eventually gauge turns_waiting 2
    rts-state block test:4
    kill -KILL "${PIDS[0]}"
    eventually model_was_called 2
    release
    result_of blocked '.error.reason == "blocked"'
    ran_in_order running last
    expect 0 rts-state history "$CHANNEL"
    holds '.history | length == 2'
    quota_has_used 1 'turns == 2'
    output=$(<audit.jsonl)
    holds -s 'map(select(.event == "turn") | .rule) | sort == [null, "cancelled", "cancelled", "cancelled", "refused"]'
}

# Two turns share a connection, which the server then closes. A third turn does not notice.
keeps_connections() {
    local model=$PID
    configure '.quotas = [{per: "all", window: "month", tokens: 1000000}]'
    serve
    via 0
    script '{}'
    via 0 hi '.channel = "test:other"'
    kill -USR2 "$model"
    eventually test -e model/closed
    via 0
    holds '.usage.modelCalls == 1'
    model_saw --arg version "$1" 'map([.connection, .httpVersion]) == [[1, $version], [2, $version]]'
    quota_has_used 42 'tokens == 3 * 93'

    # Turns at once do not wait for one another.
    script "{waitFor: \"$T/go\"}"
    for n in 1 2 3; do start "t$n" "$n" "$n"; done
    eventually model_was_called 3
    release
    model_saw "map(.connection) | unique | length == $2"
}

@test "serve: connections are kept, and one that the server has closed is neither a failure nor billed" {
    certificates
    configure '.caFile = env.HOME + "/ca.pem"'
    endpoint server.key server.pem
    keeps_connections 1.1 3
}

@test "serve: with HTTP/2, turns share one connection, and a GOAWAY is neither a failure nor billed" {
    certificates
    configure '.caFile = env.HOME + "/ca.pem" | .channels["test:distrustful"].caFile = false'
    ENDPOINT_HTTP2=1 endpoint server.key server.pem
    keeps_connections 2.0 1

    # A cancelled call takes nothing else with it, and a kept connection does not lend its trust.
    occupy cancelled 1 1
    start kept 2 2
    eventually model_was_called 2
    kill "${PIDS[0]}"
    result_of cancelled '.error.code == "cancelled"'
    release
    result_of kept '.usage.modelCalls == 1'
    model_saw 'map(.connection) == [2, 2]'
    via 1 hi '.channel = "test:distrustful"'
    failed_with upstream caFile
}

@test "serve: a connection that the server has forgotten is not billed, but one that breaks after the request is" {
    configure '.quotas = [{per: "all", window: "month", tokens: 1000000}] | .maxOutputTokens = 1000'
    serve
    script '{}' '{reset: true}' '{}'
    via 0
    via 0
    model_saw 'map(.connection) == [1, 1, 2]'
    quota_has_used 42 "tokens == $(jq -s '93 + .[1].bytes + 1000 + 93' model/requests.jsonl)"
    kill "$SERVE_PID" && wait "$SERVE_PID"
    rm -r state

    background "$HELPERS/netns" "$T/net" python3 "$HELPERS/forgetful-endpoint.py" </dev/null 2>/dev/null
    eventually test -e listening
    program wait <<<"until [ -e $T/forgotten ]; do sleep 0.05; done"
    configure '.modelUrl = "http://127.0.0.1/" | .tools = [{name: "wait", description: "Waits.", command: [env.HOME + "/wait"]}]'
    serve net/enter
    via 0
    holds '.text == "Done."'
    quota_has_used 42 'tokens == 186'
}

@test "serve: SIGHUP loads a good config for the turns that start after it, and refuses a bad one" {
    export OTHER_KEY=another-key
    serve
    occupy old lobby 1
    enqueue new lobby 2
    cp "$RTS_CONFIG" first.json
    configure '.model = "new" | .apiKey.env = "OTHER_KEY" | .quotas = [{per: "principal", window: "month", turns: 3}]'
    reload "is reloaded"
    release
    result_of old '.model == "m"'
    result_of new '.model == "new"'
    model_saw 'map(.headers.authorization) == ["Bearer " + env.MODEL_API_KEY, "Bearer another-key"]'

    script '{}'
    cp "$RTS_CONFIG" second.json
    for change in .modle=1 '.workspaceRoot+="2"' '.channels["test:x"].maxCalls=0'; do
        jq "$change" second.json >"$RTS_CONFIG"
        reload "the old config stays in use"
        via 0
        holds '.model == "new"'
    done
    via 1
    failed_with quota

    cp first.json "$RTS_CONFIG"
    reload "is reloaded"
    via 0
    model_saw '.[-1].headers.authorization == "Bearer " + env.MODEL_API_KEY'
}

@test "serve: SIGTERM to all of its processes finishes the turns that have come, and leaves nothing" {
    serve
    occupy running lobby 1
    enqueue waiting lobby 2
    local all
    all=$(family)
    # shellcheck disable=SC2046 # a list of pids
    kill "$SERVE_PID" $(family rts-serve) $(family rts-broker) $(family rts-serve-front)
    eventually test ! -e "$SOCKET"
    via 2
    failed_with system "cannot reach"
    holds .error.retryable
    release
    result_of running .ok
    result_of waiting .ok
    wait "$SERVE_PID"
    have_ended "${all//$'\n'/ }"
    [[ -z $(ls -A run) && ! -s serve.err ]]
}

@test "serve: a second signal cancels the running turns, and gives the waiting ones back" {
    configure '.quotas = [{per: "principal", window: "month", turns: 9}]'
    serve
    occupy running lobby 1
    enqueue waiting lobby 2
    kill -TERM "$SERVE_PID"
    kill -INT "$SERVE_PID"
    wait "$SERVE_PID"
    result_of running '.error | .code == "cancelled" and .retryable'
    result_of waiting '.error | .code == "busy" and .reason == "stopping" and .retryable'
    quota_has_used 2 'turns == 0'
    [[ -z $(ls -A run) ]]
}

@test "serve: a lasting child that crashes is replaced, and a running turn goes on" {
    serve
    occupy running lobby 1
    for role in admission fronts runners monitors pool; do
        kill -KILL "$(child "$role")"
        eventually grep -q "the $role ended" serve.err
    done
    touch go
    for n in 1 2 3; do via 0; done
    result_of running '.ok'
}

@test "serve: a turn's own process that crashes fails only that turn, and a spare's fails none" {
    configure '.serve.spareSandboxes = 2'
    serve
    eventually has_processes 2 worker
    kill -KILL "$(family worker | head -n 1)"
    eventually grep -q warning serve.err
    curl -fsS --noproxy '*' "$URL/readyz"

    program wait <<<"echo \$PPID >$T/\$RTS_SPEAKER_ID.pid; until [ -e $T/go ]; do sleep 0.1; done"
    configure '.tools = [{name: "wait", description: "Waits.", command: [env.HOME + "/wait"]}]'
    reload "is reloaded"
    script '{call: [["host_wait", {}]]}' '{call: [["host_wait", {}]]}' '{}'
    start victim 1 1
    start bystander 2 2
    eventually test -s 1.pid -a -s 2.pid
    kill -KILL $(($(ps -o ppid= -p "$(<1.pid)"))) # the tool's keeper is the monitor's child
    result_of victim '.error.code == "system"'
    release
    result_of bystander .ok

    occupy lost lobby 1
    local inside directories
    inside=$(family bwrap && family worker && family rts-front)
    directories=$(find run -mindepth 1 -maxdepth 1 -type d)
    # shellcheck disable=SC2046 # a list of pids
    kill -KILL $(runners) || true
    result_of lost '.error | .code == "system" and .retryable and (.message | contains("turnId"))'
    eventually have_ended "${inside//$'\n'/ }"
    for directory in $directories; do eventually test ! -e "$directory"; done
    script '{}'
    via 0
}

@test "serve: an admission process that hangs fails one turn, and is replaced" {
    serve
    kill -STOP "$(child admission)"
    via 2
    failed_with system "died or hung"
    via 0
}

@test "serve: kill -9 leaves no process, directory or cgroup, and a new service takes the socket" {
    configure 'del(.serve.listen)'
    serve
    expect 2 rts-serve
    failed_with bad_config "another service"
    occupy running lobby 1
    eventually has_processes 2 worker
    local all cgroup
    all=$(family)
    cgroup=$(grep -om 1 'rts-[0-9a-f]\{12\}-' "/proc/$(family worker | head -n 1)/cgroup") || [[ $EUID != 0 ]]
    kill -KILL "$SERVE_PID"
    result_of running '.error | .code == "cancelled" and .retryable'
    eventually have_ended "${all//$'\n'/ }"
    [[ $(ls -A run) == serve.sock ]]
    [[ -z $cgroup || -z $(find /sys/fs/cgroup -name "$cgroup*" 2>/dev/null) ]]

    serve
    script '{}'
    expect 0 rts-turn --via "$SOCKET" <<<"$(request)"
}

@test "serve: without a sandbox it says so, and runs no turn until there is one" {
    configure '.workerRoot = env.HOME + "/root"'
    serve
    via 2
    holds '.error.code == "sandbox_unavailable" or .error.code == "bad_config"'
    [[ $(grep -c warning serve.err) == 1 ]]
    model_saw 'length == 0'
    cp -R "$RTS_PREFIX/libexec/rts/worker-root" root
    via 0
}

@test "serve: the first example of service.md runs" {
    expect 0 bash -euo pipefail -c "$(guide_example service.md sh)" </dev/null
    [[ $output == "Hello there." ]]
}

# Sets $calls to the syncs and renames of one turn, and its reply: commit_under STATUS [STRACE-OPTION]...
commit_under() {
    serve strace -D -f -qq -o trace -e trace=fsync,fdatasync,shutdown,/^rename "${@:2}"
    via "$1" new
    kill "$SERVE_PID" && wait "$SERVE_PID"
    calls=$(sed -nE 's/^[0-9]+ +(fsync|fdatasync|rename).*/\1/p; s/^[0-9]+ +shutdown\(1,.*/reply/p' trace | uniq | xargs)
}

history_is() {
    expect 0 rts-state history "$CHANNEL"
    holds --arg said "$*" '[.history[].content | fromjson?.message] | join(" ") == $said'
    [[ ! -e $WORKSPACE/rts-journal.json ]]
}

# bats test_tags=plain
@test "serve: a turn is synced before its reply, and one that cannot be synced is not saved" {
    local calls
    turn 0 old
    commit_under 0
    [[ $calls == "fsync fdatasync reply fsync rename fsync reply" ]]
    history_is old new

    commit_under 2 -e inject=fdatasync:error=EIO
    failed_with system "nothing was saved"
    history_is old new

    # If the blank journal cannot be synced, the commit makes a new one.
    commit_under 0 -e inject=fsync:error=EIO:when=1
    [[ $calls == "fsync rename fsync reply "* ]]
    history_is old new new
}

@test "serve: a turn whose notes outgrow the blank journal is saved whole" {
    serve
    script '{call: [range(8) | ["memory_set", {scope: "channel", key: "k\(.)", text: ("\u4e00" * 1500)}]]}' '{}'
    via 0
    expect 0 rts-state notes "$CHANNEL"
    holds '.notes | length == 8 and (map(.text | length) | add) == 12000'
}

# bats test_tags=plain
@test "serve: a disk with room for the journal, but not for the files too, is found before the model is paid" {
    mkdir ws
    local namespace=(unshare --mount) owner=,uid=${ACCOUNT%:*},gid=${ACCOUNT#*:}
    [[ $EUID == 0 ]] || namespace+=(--map-current-user --keep-caps)
    # shellcheck disable=SC2016 # for the inner shell
    serve "${namespace[@]}" sh -c \
        'mount -t tmpfs -o "size=40k,mode=700$0" full ws && exec setpriv --inh-caps -all "$1"' "$owner"
    via 2
    failed_with system "No space left on device"
    model_saw 'length == 0'
}
