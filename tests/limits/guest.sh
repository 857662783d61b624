#!/bin/sh
# The first process of scripts/test-cgroup-v2's guest, which has only cgroup v2.

/bin/busybox --install -s /bin
export PATH=/opt/bin:/bin HOME=/tmp/home RTS_CONFIG=/etc/rts.json
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 -o nsdelegate cgroup /sys/fs/cgroup
chmod 1777 /tmp
ip link set lo up
mkdir -m 700 "$HOME" && chown 1000:1000 "$HOME"
echo "Linux $(uname -r), with the controllers $(cat /sys/fs/cgroup/cgroup.controllers)"

rts-standin >/tmp/standin &
until [ -s /tmp/standin ]; do sleep 0.1; done
url=$(sed 's/.*"url":\("[^"]*"\).*/\1/' /tmp/standin)
echo "{\"uid\":1000,\"gid\":1000,\"model\":\"m\",\"modelUrl\":$url}" >"$RTS_CONFIG"

passed=0 failed=0

# check NAME PATTERN COMMAND...
check() {
    name="$place: $1" pattern=$2
    shift 2
    if output=$("$@" 2>&1; echo "status $?") && echo "$output" | tr '\n' ' ' | grep -q "$pattern"; then
        echo "ok $name"
        passed=$((passed + 1))
    else
        echo "not ok $name: $output"
        failed=$((failed + 1))
    fi
}

# Runs a command in $cgroup, as root or, if $account is set, as that.
start() {
    # shellcheck disable=SC2016 # the inner shell's
    sh -c 'echo 0 >"$0/cgroup.procs" && exec "$@"' "/sys/fs/cgroup/$cgroup" \
        ${account:+/bin/setpriv --reuid "$account" --regid "$account" --clear-groups} "$@"
}

strain() {
    start rts-sandbox --root /strain --memory-mb 64 --pids 8 "$@"
}

turn() {
    echo '{"channel":"vm:1","speaker":{"id":"1","name":"A"},"text":"Hi"}' | start rts-turn
}

leftovers() {
    find /sys/fs/cgroup -name 'rts-????????????-*' | wc -l
}

crash_and_collect() {
    strain /strain cpu 600000 &
    until program=$(pidof strain); do sleep 0.1; done
    ancestors=
    for _ in init bwrap keeper owner; do
        program=$(cut -d ' ' -f 4 "/proc/$program/stat")
        ancestors="$program $ancestors"
    done
    # shellcheck disable=SC2086 # several ids
    kill -STOP $ancestors && kill -9 $ancestors
    while pidof strain >/dev/null; do sleep 0.1; done
    start rts-state gc
}

check_cgroup() {
    check "a turn" '"ok":true.*"limits":"cgroup"' turn
    # As under systemd, later processes start beside the first, wherever that has moved.
    [ -z "$cgroup" ] || cgroup=$cgroup/rts-host
    check "memory within the limit" '^40 status 0' strain /strain memory 40
    check "memory" '"reason":"memory".*status 1' strain /strain memory 80
    check "shared memory" '"reason":"memory".*status 1' strain /strain shared 80
    check "processes within the limit" '^7 status 0' strain /strain processes 7
    check "processes" '"reason":"pids".*status 1' strain /strain processes 8
    check "a whole CPU" '^1000 status 0' strain --timeout-ms 15000 /strain cpu 1000
    check "a share of the CPU" '"code":"timeout"' strain --cpus 0.05 --timeout-ms 15000 /strain cpu 1000
    check "gc after a crash" '"cgroups":1' crash_and_collect
    check "nothing is left" '^0 ' leftovers
}

check_rlimit() {
    check "a turn" '"ok":true.*"limits":"rlimit"' turn
    check "limits.require" '"code":"sandbox_unavailable"' strain --require-cgroup /strain memory 1
    check "processes" '^7 status 3' strain /strain processes 80
}

# Makes $cgroup. What systemd's Delegate=yes gives an account is these three and the directory.
make_cgroup() {
    mkdir "/sys/fs/cgroup/$cgroup"
    [ -z "$account" ] ||
        (cd "/sys/fs/cgroup/$cgroup" && chown "$account" . cgroup.procs cgroup.subtree_control cgroup.threads)
}

add_neighbour() {
    sleep 600 &
    echo $! >"/sys/fs/cgroup/$cgroup/cgroup.procs"
}

place="root, at the top" cgroup='' account=''
check_cgroup

place="root, alone in a service" cgroup=service
make_cgroup
check_cgroup

place="root, beside others in a cgroup that is not delegated" cgroup=session
make_cgroup
add_neighbour
check_rlimit
check "the others stay" "^$! " cat /sys/fs/cgroup/session/cgroup.procs

place="an account, with no cgroup of its own" account=1000
check_rlimit

place="an account, beside its bot in a delegated cgroup" cgroup=delegated
make_cgroup
add_neighbour
/bin/setfattr -n user.delegate -v 1 /sys/fs/cgroup/delegated
check_cgroup

echo "$passed passed, $failed failed"
poweroff -f
