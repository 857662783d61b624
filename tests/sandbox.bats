#!/usr/bin/env bats
# rts-sandbox under bwrap: its options, and what a program finds inside.
# shellcheck disable=SC2016,SC2154 # scripts for the sandbox's shell; variables of bats

load helpers/common
load helpers/machine

@test "sandbox: stdio and the exit status are the program's" {
    expect 7 rts-sandbox sh -c 'tr a-z A-Z; echo said >&2; exit 7' <<<hello
    [[ $output == HELLO && $stderr == said ]]
    expect 143 rts-sandbox sh -c 'kill $$'
    [[ -z $output ]]
    rm "$RTS_CONFIG"
    expect 0 env -u RTS_CONFIG rts-sandbox --user "$ACCOUNT" true
}

@test "sandbox: every namespace is new, and the only interface is loopback" {
    links=(/proc/self/ns/{user,pid,net,ipc,uts,mnt,cgroup})
    expect 0 rts-sandbox --proc readlink "${links[@]}"
    ((${#lines[@]} == 7))
    [[ -z $(comm -12 <(sort <<<"$output") <(readlink "${links[@]}" | sort)) ]]
    expect 0 rts-sandbox --proc sh -c 'sed -n "s/ *\(.*\):.*/\1/p" /proc/net/dev; echo /proc/[0-9]*'
    [[ $output == $'lo\n/proc/1 /proc/2' ]]
}

@test "sandbox: no capability, no new privileges, a filter, and not root" {
    expect 0 rts-sandbox --proc cat /proc/self/status
    (($(grep -cP '^Cap(Inh|Prm|Eff|Bnd|Amb):\t0+$' <<<"$output") == 5))
    [[ $output == *$'NoNewPrivs:\t1'* && $output == *$'Seccomp:\t2'* && $output == *$'Uid:\t'"${ACCOUNT%:*}"* ]]
}

@test "sandbox: the filter closes namespaces, tracing, the keyring, bpf, io_uring and terminal injection" {
    expect 0 rts-sandbox --mount "$RTS_TEST_BIN/open-calls:/open-calls" /open-calls
    [[ $(grep '^[a-z]' <<<"$output" | grep -v memfd | xargs) == "socket-unix socket-route ioctl-fionread" ]]
    # The same probe finds them open outside.
    expect 0 open-calls
    [[ $output == *ioctl-tiocsti-high* && $output == *ptrace* ]]
}

@test "sandbox: the environment and the descriptors hold only what was given" {
    expect 0 rts-sandbox env
    [[ $output == PWD=/ ]]
    expect 0 rts-sandbox --env 'A=b=c d' --env $'B=1\n2' --env C= --cwd /usr env
    [[ $output == $'A=b=c d\nB=1\n2\nC=\nPWD=/usr' ]]
    expect 0 rts-sandbox --proc sh -c 'ls /proc/$$/fd' 9<"$RTS_CONFIG"
    [[ ${lines[*]} == "0 1 2" ]]
}

@test "sandbox: only /tmp, /dev/shm and writable mounts can be written, and the first two are sized" {
    mkdir ro rw && echo seen >ro/file && own ro rw
    expect 0 rts-sandbox --mount ro:/ro --mount-rw rw:/rw --mount ro sh -c '
        cat /ro/file "$0/ro/file"
        for dir in / /usr /etc /dev /ro /tmp /dev/shm /rw; do touch $dir/x 2>/dev/null && echo $dir; done
        for dir in /tmp /dev/shm; do head -c 70M /dev/zero >$dir/x; stat -c %s $dir/x; done
        ls /home /root /etc/passwd "$0/config.json" || true' "$T"
    [[ ${lines[*]} == "seen seen /tmp /dev/shm /rw 67108864 67108864" ]]
    [[ -f rw/x && ! -e ro/x ]]
}

@test "sandbox: --root shows that directory and nothing else" {
    mkdir root && cp "$RTS_TEST_BIN/strain" root
    expect 0 rts-sandbox --root root /strain memory 1
    expect 2 rts-sandbox --root root /bin/true
    holds '.error.code == "sandbox_unavailable"'
    [[ $stderr == *"/bin/true: No such file"* ]]
    expect 2 rts-sandbox --root missing /strain
    failed_with sandbox_unavailable "$T/missing"
}

@test "sandbox: the deadline, a signal and the program's own exit each end every process" {
    marker=9$RANDOM$RANDOM
    stubborn=(sh -c 'trap "" TERM; setsid sleep "$0" & sleep "$0"' "$marker")
    expect 1 rts-sandbox --timeout-ms 300 "${stubborn[@]}"
    failed_with timeout
    run -1 pgrep -fx "sleep $marker"

    background rts-sandbox "${stubborn[@]}" >out
    eventually pgrep -fx "sleep $marker"
    kill "$PID"
    wait "$PID" || true
    output=$(<out) holds '.error.code == "cancelled"'
    run -1 pgrep -fx "sleep $marker"

    expect 0 rts-sandbox sh -c 'setsid sleep "$0" &' "$marker"
    run -1 pgrep -fx "sleep $marker"
}

@test "sandbox: a mistaken option is named" {
    while IFS='|' read -r text options; do
        # shellcheck disable=SC2086 # several words
        expect 2 rts-sandbox $options
        failed_with usage "$text"
    done <<'CASES'
one of|
one of|--worker true
one of|--check --worker
needs a broker|--worker
not a socket|--socket /dev/null true
NAME=VALUE|--env A true
cannot mount /missing|--mount /missing true
--memory-mb|--memory-mb 63 true
--pids|--pids 7 true
--timeout-ms|--timeout-ms 0 true
--driver|--driver lxc true
--image is for|--image x true
--root is for|--driver docker --root /usr true
--user|--user 0:0 true
CASES
    expect 2 rts-sandbox no-such-program
    holds '.error | .code == "usage" and (.message | contains("cannot run no-such-program"))'
    expect 2 rts-sandbox --cwd /missing true
    holds '.error | .code == "sandbox_unavailable" and (.message | contains("/missing"))'
}

@test "sandbox: --check starts the worker, or says what a turn would meet" {
    expect 0 rts-sandbox --check
    holds '.ok and .sandbox.driver == "bwrap" and (.sandbox.limits | IN("cgroup", "rlimit"))'
    [[ -z $(ls run) ]]
    expect 2 env PATH=/missing "$RTS_PREFIX/bin/rts-sandbox" --check
    failed_with sandbox_unavailable "install bubblewrap"
    configure '.entrypoint = ["/missing"]'
    expect 2 rts-sandbox --check
    failed_with sandbox_unavailable /missing
}

@test "sandbox: without user namespaces nothing runs" {
    machine no-userns 'echo 1 >/proc/sys/user/max_user_namespaces'
    expect 2 ./no-userns rts-sandbox --check
    failed_with sandbox_unavailable "user namespaces"
}

@test "sandbox: a turn works where /proc cannot be mounted" {
    # As in a container: the kernel refuses a new /proc while part of the old one is covered.
    machine covered 'for proc in $(findmnt -rno TARGET -t proc); do mount --bind /dev/null $proc/uptime || true; done'
    expect 2 ./covered rts-sandbox --proc true
    endpoint
    expect 0 ./covered rts-turn <<<"$(request)"
    holds '.text == "Hello there."'
}

# bats test_tags=root
@test "sandbox: root is refused, or given up for the named account" {
    needs_root "starts as root"
    configure 'del(.uid, .gid)'
    expect 2 rts-sandbox id
    failed_with bad_config "will not run as root"
    mkdir -m 777 out
    expect 0 setpriv --groups 0,4 rts-sandbox --user "$ACCOUNT" --mount-rw out:/out sh -c 'touch /out/x; id -G'
    [[ $output == "${ACCOUNT#*:}" && $(stat -c %u:%g out/x) == "$ACCOUNT" ]]
}

@test "sandbox: the worker gets the sandbox's filter, since --root or --mount may have replaced it" {
    mkdir bin
    : >given && own given
    program bin/bwrap <<<"tr '\\0' ' ' </proc/self/fd/3 >$T/given; exec $(type -P bwrap) \"\$@\""
    cp -R "$RTS_PREFIX/libexec/rts/worker-root" root
    PATH=$T/bin:$PATH expect 0 rts-sandbox --check --root "$T/root"
    [[ $(<given) == *"--tmpfs /tmp "*"--add-seccomp-fd 5"* ]]
}
