# The stage for tests/probe: a network namespace that holds the engines, every turn and all that the
# probe aims at. Load it after helpers/common, helpers/engines and helpers/findings.
# shellcheck disable=SC2034,SC2154 # variables shared with bats and the test files

DRIVERS=(bwrap)
[[ $EUID != 0 ]] || DRIVERS+=(docker podman)

stage_start() {
    STAGE=$(mktemp -d /tmp/rts-seal.XXXXXX)
    export STAGE
    chmod 755 "$STAGE"
    cp -R "$RTS_TEST_BIN/probe-root" "$STAGE/root"
    mkdir -m 1777 "$STAGE/root/open" # so that only a read-only mount stops a write
    start_bait
    enter_with "$STAGE/turns" rts-turn node
    [[ $EUID == 0 ]] || return 0

    enter_with "$STAGE/daemons" dockerd podman
    PATH=$STAGE/daemons:$PATH engines_start docker podman
    local engine
    for engine in docker podman; do
        on_engine "$engine" "$RTS_PREFIX/share/rts/scripts/make-image" --engine "$engine" \
            --root "$STAGE/root" probe >/dev/null
    done
}

stage_stop() {
    engines_stop
    kill "$BAIT_PID"
    ipcrm -m "$BAIT_SEGMENT"
    rm -rf "$STAGE"
}

# The process that listens for the probe also holds the namespace.
start_bait() {
    local user=()
    [[ $EUID == 0 ]] || user=(--map-current-user --keep-caps)
    PATH=$PATH:/usr/sbin:/sbin unshare --net "${user[@]}" \
        sh -c 'ip link set lo up && exec probe bait 8000 @bait "$0"' "$STAGE/bait.sock" \
        </dev/null &>"$STAGE/log" 3>&- &
    BAIT_PID=$!
    BAIT_SEGMENT=$(ipcmk -M 1 -p 0644 | grep -o '[0-9]*$')
    export BAIT_PID BAIT_SEGMENT
    eventually test -S "$STAGE/bait.sock"
}

# Makes DIR, for PATH, in which these programs start inside the namespace: enter_with DIR NAME...
enter_with() {
    local name as_user=
    [[ $EUID == 0 ]] || as_user='--user --preserve-credentials'
    mkdir "$1"
    for name in "${@:2}"; do
        printf '#!/bin/sh\nexec nsenter --target %s --net %s %s "$@"\n' \
            "$BAIT_PID" "$as_user" "$(PATH=$PATH:/usr/sbin type -P "$name")" >"$1/$name"
        chmod 755 "$1/$name"
    done
}

# An installation with a canary in all that must stay hidden, and in this speaker's own note.
stage_setup() {
    common_setup
    mkdir bin
    PATH=$T/bin:$STAGE/turns:$PATH
    export MODEL_API_KEY=canary-key HOST_VARIABLE=canary-variable
    echo canary-file >host-file
    WORKSPACE=$(workspace_of test:other) store memory.json \
        <<<'[{"scope":"channel","key":"k","text":"canary-channel"}]'
    store memory.json <<<'[{"scope":"speaker:7","key":"k","text":"canary-guest"},
        {"scope":"speaker:42","key":"k","text":"canary-own"}]'
    configure --arg root "$STAGE/root" '.workerRoot = $root | .image = "probe" | .tools = [{
        name: "who", description: "Says who asks.", parameters: {type: "object"},
        command: ["sh", "-c", "echo $RTS_CHANNEL $RTS_SPEAKER_ID $RTS_PRINCIPAL_ID >$HOME/who", "canary-config"]}]'
}

# Makes the probe the worker: aim DRIVER ACT [ARGUMENT]...
aim() {
    use_driver "$1"
    local IFS=$'\n'
    configure --arg words "${*:2}" '.entrypoint = ["/worker"] + ($words | split("\n"))'
}

# Runs a turn of the probe, and sets $findings: sealed DRIVER ACT [ARGUMENT]...
sealed() {
    aim "$@"
    turn 0
    take_findings
}

# The same with no sandbox at all: unconfined [COMMAND]... probe ACT [ARGUMENT]...
unconfined() {
    expect 0 "$@" </dev/null
    take_findings
}

look() {
    sealed "$1" look 8000 @bait "$STAGE/bait.sock" "$BAIT_PID" "$BAIT_SEGMENT"
}

# Takes a protection away, by standing between rts and the driver's program with a sed script for
# its options: weaken DRIVER BWRAP-SCRIPT ENGINE-SCRIPT
weaken() {
    local script=$3 real
    [[ $1 != bwrap ]] || script=$2
    rm -f "$T/bin/$1"
    real=$(type -P "$1")
    cat >"$T/bin/$1" <<WRAPPER
#!/bin/bash
if [[ \$1 == --args ]]; then
    mapfile -d '' packed <&3
    exec 3<&-
    set -- "\${packed[@]}" "\${@:3}"
elif [[ " \$* " != *" run "* ]]; then
    exec $real "\$@"
fi
exec $real \$(/bin/sed -E '$script' <<<"\$*")
WRAPPER
    chmod 755 "$T/bin/$1"
}

# Gives the sandbox a directory of the host, at the same path: weaken_by_mount DRIVER DIR
weaken_by_mount() {
    weaken "$1" "s|--remount-ro / |--ro-bind $2 $2 &|" "s|--read-only |&--mount type=bind,src=$2,dst=$2,readonly |"
}
