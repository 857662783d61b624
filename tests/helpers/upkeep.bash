# Channels to back up, erase and check.
# shellcheck disable=SC2154 # set by bats and common.bash

# Gives a channel one note with this text: remember CHANNEL TEXT
remember() {
    WORKSPACE=$(workspace_of "$1") store memory.json \
        <<<"[{\"scope\":\"channel\",\"key\":\"k\",\"text\":\"$2\"}]"
}

# remembers CHANNEL TEXT
remembers() {
    grep -qF "\"text\":\"$2\"" "$(workspace_of "$1")/memory.json" || fail "$1 does not have $2"
}

# Starts a turn that holds the channel until $T/go exists, and sets $TURN.
slow_turn() {
    endpoint
    script "{say: \"Slowly.\", waitFor: \"$T/go\"}"
    background rts-turn <<<"$(request slow)" >"$T/slow.json"
    # shellcheck disable=SC2034 # for the test
    TURN=$PID
    eventually model_was_called
}

# Locks a directory until $HOLDER is killed. In a PID namespace, /proc/locks shows a lock and its
# waiters only while the process that took it lives.
hold_lock() {
    background flock --no-fork "$1" sleep 600 </dev/null
    HOLDER=$PID
    eventually grep -qx sleep "/proc/$HOLDER/comm"
}

# Whether this process waits for a lock, which it does in a child: is_waiting PID
is_waiting() {
    local child
    for child in $(pgrep -P "$1"); do
        ! grep -qE -- "-> FLOCK .* $child " /proc/locks || return 0
    done
    return 1
}

# LeakSanitizer cannot work under strace. killed_at CALL N COMMAND...
killed_at() {
    ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 run strace -o /dev/null -e "trace=$1" \
        -e "inject=$1:signal=KILL:when=$2" "${@:3}"
}
