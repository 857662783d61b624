#!/usr/bin/env bats
# rts-exec -- COMMAND, with pipes and files. exec-terminal.bats gives it a terminal.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # commands for another shell; variables of setup and run

load helpers/common
load helpers/exec
load helpers/machine

setup() { exec_setup; }

# Runs a script of the caller's as the account, in which "$@" is rts-exec up to its "--".
calls() {
    expect "$1" "${AS_ACCOUNT[@]}" bash -c "$2" caller "${EXEC[@]}" "${@:3}" --
}

@test "exec --: runs an argv with no shell, passes its streams through and exits with its status" {
    wraps 3 -- sh -c 'printf "%s|" "$PWD" "$@"; cat; echo oops >/dev/stderr; touch made; exit 3' sh '$(id); *' '' -- --help <<<in
    [[ $output == "$W|\$(id); *||--|--help|in" && $stderr == oops && -f $W/made ]]
    wraps 137 -- sh -c 'kill -9 $$'
    calls 0 '"$@" "$(printf "absent\e[2J")"; echo $?'
    [[ $output == 127 && $stderr == 'rts-exec: cannot run "absent'*--mount* && $stderr != *$'\e'* ]]
    wraps 126 -- /etc

    head -c 3000000 /dev/urandom >data
    calls 0 'set -e; cat data | "$@" cat | cmp - data; "$@" cat <data >copy; cmp data copy'
    calls 0 '"$@" sh -c "for i in \$(seq 200); do echo \$i; echo \$i >&2; done" >both 2>&1; sort -cn both && wc -l <both'
    [[ $output == 400 ]]
    calls 141 'set -o pipefail; "$@" yes | head -n 1'
    # The reader sees the end of stdout while the command still runs.
    calls 0 'mkfifo project/done; "$@" sh -c "exec >&-; cat done >&2" | { cat; echo ended >project/done; }'
    [[ $stderr == ended ]]
}

@test "exec --: input that the command does not read is left for the caller" {
    seq 3 >lines
    calls 0 'rest() { "$@" true; "$@" sh -c "read -r line"; cat; }; rest "$@" <lines; seq 3 | rest "$@"'
    [[ $output == $'2\n3\n2\n3' ]]
}

@test "exec --: a failure of its own is status 125 and one line on stderr" {
    fails() {
        wraps 125 "${@:2}"
        [[ -z $output && $stderr == "rts-exec: "*"$1"* && $stderr != *$'\n'* ]] || fail "$output" "$stderr"
    }
    fails 'unknown option --what' --what -- true
    fails 'needs a command' --
    fails '--deny is for a JSON request' --deny rm -- true
    fails '--max-timeout-ms is for a JSON request' --max-timeout-ms=5 -- true
    fails 'cannot mount' --mount-rw absent -- true
    fails 'cannot start the sandbox' --mount "$T/secret:/usr/absent" -- true
    calls 125 '"$@" echo lost >/dev/full'
    [[ $stderr == 'rts-exec: cannot write to stdout: No space left on device' ]]
    # An option's value is not the separator.
    prints ok 'echo ok' --deny --
}

@test "exec --: without --root a command has only its /tmp, its mounts and the variables named" {
    EXEC=(rts-exec --user "$ACCOUNT" --run-root "$T/run")
    mkdir shown
    echo page >shown/page
    wraps 0 --mount shown:/shown --inherit-env MODEL_API_KEY -- sh -c \
        'pwd; ls -A . '"$T"'; cat /shown/page; touch /shown/new; echo "$MODEL_API_KEY$RTS_CONFIG"; cat /proc/*/cmdline >&2'
    [[ $output == $'/tmp\n.:\npage\n'$KEY && $stderr != *"$KEY"* && ! -e shown/new ]]
    wraps 125 --cwd sub -- true
}

@test "exec --: a command cannot use its streams to reach the files or the pipe behind them" {
    echo before >log
    echo kept >input
    own log input
    local tries='echo changed >/proc/self/fd/0; chmod 700 /proc/self/fd/0; cat /proc/self/fd/0/secret >&2; : >/proc/self/fd/1'
    export tries
    # The second line is for a shell that reads its commands from the pipe that the command inherits.
    local script='"$@" sh -c "$tries" <input >>log; "$@" sh -c "$tries" <. >/dev/null
        echo "\"\$@\" sh -c \"echo touch typed >/proc/self/fd/0\"" | bash -s "$@"; true'
    calls 0 "$script"
    [[ $(<input) == kept && $(stat -c %a input) == 644 && $(<log) == before && $stderr != *hush* && ! -e typed ]]

    # A sandbox that is simply given the descriptors allows all of that.
    EXEC=(bwrap --unshare-all --ro-bind /usr /usr --symlink usr/bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 --proc /proc)
    calls 0 "$script"
    [[ $(<input) == changed && $(stat -c %a input) == 700 && ! -s log && $stderr == *hush* && -e typed ]]
}

@test "exec --: signals are passed on, and nothing outlives rts-exec" {
    local signal status proxy
    has_ended() { [[ $(ps -o state= -p "$1") != [RSD] ]]; }
    for signal in TERM HUP USR1; do
        background "${EXEC[@]}" -- sh -c "trap 'echo caught; exit 7' $signal; sleep $NAP & wait" >out </dev/null
        eventually sleepers 1
        kill -s "$signal" "$PID"
        status=0 && wait "$PID" || status=$?
        [[ $status == 7 && $(<out) == caught ]]
        sleepers 0
    done
    for signal in 15 9; do
        background "${EXEC[@]}" --allow-host site.test -- bash -c "exec 3<>/dev/tcp/127.0.0.1/3128; echo >&3; $(napping)" >out </dev/null
        eventually sleepers 3
        proxy=$(eventually pgrep -P "$PID" -x rts-egress)
        kill "-$signal" "$PID"
        status=0 && wait "$PID" || status=$?
        [[ $status == $((128 + signal)) ]]
        eventually sleepers 0
        eventually has_ended "$proxy"
    done
    eventually rmdir "$T/run"
}

@test "exec --: a quota stops a command, and says so" {
    wraps 137 --quota-files 20 -- sh -c 'touch $(seq 50); sleep 50'
    [[ $stderr == *'is over its quota of 20 files'* ]]
}

@test "exec: --mount-rw adds a writable folder, which cannot choose what a later command sees" {
    mkdir -p cache/fixed
    own cache
    wraps 0 --mount cache/fixed:/cache/fixed --mount-rw cache:/cache -- sh -c \
        "echo a >/cache/a; touch /cache/fixed/b; ln -s $T /cache/link"
    [[ $(<cache/a) == a && ! -e cache/fixed/b ]]
    prints a "cat $T/cache/a && touch $T/cache/c" --mount-rw cache
    [[ -e cache/c ]]

    local option
    for option in --mount --mount-rw --root; do
        wraps 125 --mount-rw cache "$option" cache/link/project -- true
        [[ $stderr == *'leads through a link'* ]]
    done
    wraps 0 --mount cache/link/project:/other -- true
    wraps 125 --mount-rw "$T" -- true
    [[ $stderr == *'--run-root: must be outside'* ]]
}

@test "exec: without a cgroup, --no-rlimits lifts the limit on memory" {
    machine_without_cgroups
    EXEC=(./no-cgroups "${EXEC[@]}")
    wraps 0 -- sh -c 'ulimit -d'
    [[ $output == 1048576 ]]
    wraps 0 --no-rlimits -- sh -c 'ulimit -d'
    [[ $output == unlimited ]]
}

@test "exec: a command without a terminal can make one only with --ptys" {
    wraps 1 -- script -qec tty /dev/null </dev/null
    wraps 0 --ptys -- script -qec tty /dev/null </dev/null
    [[ $output == /dev/pts/0* ]]
}
