#!/usr/bin/env bats
# Nothing passes from one turn of the service to the next. Each test has a negative control.
# shellcheck disable=SC2154 # set by bats and the helpers
# bats file_tags=sanitize

load helpers/common
load helpers/engines
load helpers/findings
load helpers/serve

CARRIED=(file-0 file-1 file-2 segment listener)

setup() {
    common_setup
    configure '.serve.spareSandboxes = 2'
}

teardown() {
    local status=0
    serve_teardown || status=$?
    engines_stop
    return "$status"
}

stop() {
    kill "$SERVE_PID"
    wait "$SERVE_PID"
}

# The second turn's sandbox is there while the first one runs. Later ones are started after it, and
# one of them by the same runner, with the same directory and cgroup.
carries_nothing() {
    configure '.entrypoint = ["/worker", "carry", "/tmp", "/dev/shm", "/broker"]'
    serve
    local word oldest=
    [[ $(jq .driver "$RTS_CONFIG") != null ]] || oldest=$(runners)
    for word in first second third fourth fifth; do
        via 0 "canary-$word" ".channel = \"test:$word\""
        take_findings
        stopped "${CARRIED[@]}" descriptors
        saw "$word"
        [[ $word == first ]] || saw_none first
    done
    [[ -z $oldest ]] || all_live "$oldest"
    stop
}

@test "service: a worker can leave no file, memory or process for a later turn" {
    configure --arg root "$RTS_TEST_BIN/probe-root" '.workerRoot = $root'
    carries_nothing

    local apart=(unshare --pid --fork --kill-child --ipc --net)
    [[ $EUID == 0 ]] || apart+=(--map-current-user)
    mkdir a b c
    expect 0 "${apart[@]}" sh -c 'probe carry a b c >/dev/null; probe carry a b c' </dev/null
    take_findings
    got_through "${CARRIED[@]}"
}

@test "service: a worker gets no call before its turn or after its reply" {
    # Only the bundled worker's reply is given while it still runs, so the probe takes its place.
    mkdir -p prefix/{bin,libexec/rts}
    cp "$RTS_PREFIX"/bin/rts-{serve,broker} prefix/bin
    ln -s "$RTS_PREFIX"/libexec/rts/rts-* prefix/libexec/rts
    cp -R "$RTS_TEST_BIN/probe-root" prefix/libexec/rts/worker-root
    endpoint
    configure '.serve.spareSandboxes = 1'
    PATH=$T/prefix/bin:$PATH serve
    eventually has_processes 1 worker
    local worker
    worker=$(family worker)
    sleep 0.3
    model_saw 'length == 0'
    via 0
    holds '.text == "200"'
    eventually have_ended "$worker"
    model_saw "length <= $(jq .usage.modelCalls <<<"$output")"
    stop

    # Control: the turn of any other worker lasts until it exits, and so its later calls arrive.
    script '{}'
    configure --arg root "$RTS_TEST_BIN/probe-root" '.workerRoot = $root | .entrypoint = ["/worker", "overstay", "0"]'
    serve
    via 0
    model_saw 'length == 21'
}

@test "service: a runner and its monitor end after a worker's request was refused" {
    endpoint
    configure --arg root "$RTS_TEST_BIN/probe-root" \
        '.workerRoot = $root | .entrypoint = ["/worker", "when-fed", "requests"] | .serve.spareSandboxes = 1'
    serve
    eventually has_processes 1 worker
    local oldest
    oldest="$(runners) $(pgrep -P "$(child monitors)")"
    via 0
    eventually have_ended "$oldest"
}

# bats test_tags=root
@test "service: a runner keeps its cgroup, unless that has stopped a process" {
    needs_root "makes cgroups"
    cgroups() {
        local pid
        for pid in $(family worker); do grep -om 1 'rts-[0-9a-f]\{12\}-.*' "/proc/$pid/cgroup"; done
    }
    local act runner cgroup worker
    for act in privileges fork; do
        configure --arg root "$RTS_TEST_BIN/probe-root" --arg act "$act" \
            '.workerRoot = $root | .entrypoint = ["/worker", "when-fed", $act] | .limits.pids = 16 | .serve.spareSandboxes = 1'
        serve
        eventually has_processes 1 worker
        runner=$(runners) cgroup=$(cgroups) worker=$(family worker)
        via 0
        eventually have_ended "$worker"
        eventually has_processes 2 worker
        all_live "$runner"
        [[ $(cgroups | grep -cx "$cgroup") == "$([[ $act == fork ]] && echo 0 || echo 1)" ]]
        stop
    done
}

# Sets $findings to the canaries in the memory of these processes.
search() {
    local pid
    findings=
    for pid; do
        findings+=$(probe memory "$pid" | sed 's/.*"text":"//; s/\\n/\n/g')$'\n'
    done
    got_through readable
}

# bats test_tags=root,plain
@test "service: no process has an earlier turn's text, and only a running turn's monitor has its key" {
    needs_root "reads the memory of processes that are not dumpable"
    # Long, since an allocator overwrites the start of what is freed.
    local pad waiting reading monitor others reused
    pad=$(printf %064d 0)
    export MODEL_API_KEY=$pad-canary-key PI_KEY=$pad-canary-pi API_TOKEN=$pad-canary-token
    echo "$pad-canary-file" >key
    certificates
    endpoint server.key server.pem
    program wait <<<"echo \$PPID >$T/keeper; until [ -e $T/go ]; do sleep 0.1; done"
    configure '.caFile = env.HOME + "/ca.pem" | .serve += {listen: "127.0.0.1:0", token: {env: "API_TOKEN"}}
        | .pi = {apiKey: {env: "PI_KEY"}, profiles: {main: {model: "m"}}}
        | .channels["test:first"].apiKey = {file: (env.HOME + "/key")}
        | .tools = [{name: "wait", description: "Waits.", command: [env.HOME + "/wait"]}]'
    serve
    eventually has_processes 2 worker
    reused="$(runners) $(pgrep -P "$(child monitors)")"
    script '{}' '{}' '{call: [["host_wait", {}]]}' '{}'
    via 0 "$pad canary-first" '.channel = "test:first"'
    via 0 "$pad canary-first" '.channel = "test:usual"'
    background rts-turn --via "$SOCKET" <<<"$(request "$pad canary-second")" >second.json
    waiting=$PID
    eventually test -s keeper
    monitor=$(($(ps -o ppid= -p "$(<keeper)")))

    # A caller who has sent half of a request holds a front.
    background node -e 'require("net").connect(process.argv[1]).write(process.argv[2])' "$SOCKET" "$pad canary-third" </dev/null
    reading=$PID
    # shellcheck disable=SC2046 # lists of pids
    is_reading() { search $(family rts-serve-front) && saw third; }
    eventually is_reading 2>/dev/null
    saw_none first second key file pi token

    # The first turn's sandbox is taken apart after its reply.
    others="$SERVE_PID $(family | grep -vx -e "$monitor" -e "$(<keeper)")"
    # shellcheck disable=SC2086 # a list of pids
    has_forgotten() { search $others && saw_none first; }
    eventually has_forgotten
    all_live "$reused" # so the runners and monitors of the first two turns were among them
    saw second
    saw_none key file pi token
    search "$monitor"
    saw key
    saw_none first file pi token
    kill "$reading"
    touch go
    wait "$waiting"
}

# bats test_tags=root
@test "service: under Docker and Podman, containers wait, carry nothing and end with the service" {
    needs_root "starts the engines"
    endpoint
    cp "$RTS_CONFIG" usual.json
    engines_start docker podman
    has_a_container() { [[ $(engine ps --quiet | wc -l) == 1 ]]; }
    local name spare
    for name in docker podman; do
        jq '.serve.spareSandboxes = 1' usual.json >"$RTS_CONFIG"
        use_driver "$name"
        serve
        eventually has_a_container
        spare=$(containers)
        via 0
        holds --arg name "$name" '.text == "Hello there." and .sandbox == {driver: $name, limits: "cgroup"}'
        is_replaced() { has_a_container && [[ $(containers) != *"$spare"* ]]; }
        eventually is_replaced
        kill -KILL "$SERVE_PID"
        eventually no_containers

        build_image "$name" probe "$RTS_TEST_BIN/probe-root" 'LABEL rts.protocol=sealed-1' \
            'ENTRYPOINT ["/worker", "overstay", "0"]'
        configure '.image = "probe"'
        script '{}'
        serve
        via 0
        model_saw 'length == 21' # another image's worker is not taken for the bundled one
        stop
        carries_nothing
        no_containers
    done
}
