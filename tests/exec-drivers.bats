#!/usr/bin/env bats
# rts-exec under real container engines, in an image that has a shell and little else.
# bats file_tags=root
# shellcheck disable=SC2016 # these commands are for another shell

load helpers/common
load helpers/engines
load helpers/exec
load helpers/internet

ALL=(docker podman podman-rootless)

setup_file() {
    engines_start "${ALL[@]}"
    [[ -n ${ENGINES:-} ]] || return 0
    local root=$BATS_FILE_TMPDIR/root name
    add_programs "$root" sh cat cp head rm sleep setsid bash id date
    for name in "${ALL[@]}"; do
        build_image "$name" shell:test "$root" 'ENV PATH=/bin' 'ENTRYPOINT ["/bin/sleep"]'
    done
}
teardown_file() { engines_stop; }

setup() { exec_setup; }

has_no_containers() {
    [[ -z $(engine ps --all --quiet) ]]
}

serves_under() {
    use_driver "$1"
    EXEC+=(--driver "${1%-*}" --image shell:test --at /workspace)
    mkdir "$W/sub"
    own "$W"

    runs 'echo "$PWD $PATH $A $MODEL_API_KEY" >f; cat f /proc/self/mountinfo '"$T/secret"'; kill $$' --cwd sub --env 'A=a b'
    holds '.exitCode == 143 and .stdout == "/workspace/sub /bin a b \n" and (.stderr | contains("Permission denied"))'
    [[ $(stat -c %u "$W/sub/f") == "${ACCOUNT%:*}" ]]

    # The image has no passwd and no time zone data.
    prints 'sandbox sandbox +0900 C.UTF-8 4096 cat' \
        'echo $(id -un) $(id -gn) $(date +%z) $LANG $(ulimit -n) $(cat /proc/self/comm)' --env TZ=Asia/Tokyo

    runs 'cp /bin/cat /tmp && echo built | /tmp/cat'
    holds '.stdout == "built\n"'

    # A file with no name, which only a look at the container's processes finds.
    runs 'exec 3>a 4>b; rm a b; head -c 3M /dev/zero >&3; head -c 3M /dev/zero >&4; sleep 50' --quota-bytes 4194304
    holds '.limit == "quota" and .exitCode == null and .timedOut == null'

    starts "$(napping)"
    eventually sleepers 3
    kill "$PID"
    finishes
    holds .aborted
    sleepers 0

    # The image has no HTTP client, and nothing that the forwarder could need.
    certificates DNS:site.test
    internet
    local outside=("${EXEC[@]}")
    proxy
    EXEC=("${outside[@]}" --egress "$T/egress.sock")
    runs 'bash -c "exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}
        printf \"GET /__broker/site.test/ HTTP/1.1\\r\\nHost: x\\r\\nConnection: close\\r\\n\\r\\n\" >&3; cat <&3"; cat /proc/1/net/dev' --proc
    holds '.stdout | contains("hello") and ([scan("\n *(eth|void|lo)[^ ]*:")] == [["lo"]])'
    internet_saw --arg key "Bearer $KEY" '[.requests[].headers.authorization] == [$key]'

    # The form with "--" has its streams, a terminal, signals and its status, as under bwrap.
    EXEC=("${outside[@]}")
    local caller
    printf -v caller '%q ' "${EXEC[@]}" --allow-host site.test -- bash -c 'read -r line; [ -t 2 ] && echo "$line" >/dev/tty
        exec 3<>/dev/tcp/127.0.0.1/3128; printf "CONNECT 127.0.0.9:443 HTTP/1.1\r\nHost: x\r\n\r\n" >&3; read -r <&3
        trap "exit 9" TERM; echo $line; sleep '"$NAP"' & wait'
    background env SHELL=/bin/bash script -qec "echo \$\$ >pid; exec $caller <<<piped >out" /dev/null >screen </dev/null
    eventually sleepers 1
    kill "$(<pid)"
    status=0 && wait "$PID" || status=$?
    [[ $status == 9 && $(<out) == piped && $(<screen) == $'piped\r\nrts-exec: refused 127.0.0.9;'* ]]
    no_containers
}

@test "exec: runs, keeps to a quota, ends and reaches the proxy under docker" {
    serves_under docker
    EXEC+=(--image absent:test)
    expect 2 "${EXEC[@]}" --approve <<<"$(asking true)"
    holds '.error.code == "sandbox_unavailable"'
}

@test "exec: the same under podman" {
    serves_under podman
}

@test "exec: the same under podman without root" {
    serves_under podman-rootless
}

@test "guests: under docker, a turn's shell runs in the configured image, on the channel's folder" {
    endpoint
    use_driver docker
    configure '.files = {} | .shell = {image: "shell:test", needsApproval: false}'
    script '{call: [["host_shell", {command: "echo $PATH $PWD $DOCKER_HOST >note"}], ["host_read_file", {path: "note"}]]}' \
        '{say: "Done."}'
    turn 0
    model_saw '.[1].body.messages[-1].content | rtrimstr("\n") | endswith("\t/bin /workspace")'
    [[ -z $(engine ps --all --quiet) ]]
}

@test "mcp stdio: under docker, a server runs in its image, which is gone with the turn" {
    endpoint
    use_driver docker
    install "$HELPERS/mcp-small.sh" "$T/server"
    configure --arg server "$T/server" '.mcp = [{name: "small", command: [$server], mounts: [$server], tools: ["ping"]}]'
    turn 2
    failed_with bad_config 'the MCP server small: image: is missing'
    configure '.mcp[0].image = "shell:test"'
    script '{call: [["mcp_0_ping"]]}' '{say: "Done."}'
    turn 0
    model_saw '.[1].body.messages[-1].content == "pong"'
    eventually has_no_containers
}
