# Real container engines of the tests' own, with their own data, state and sockets. Load it after
# helpers/common. They need root, so tag the tests `root`. An ENGINE is one of:
#
#   docker           a private dockerd
#   podman           a private `podman system service`, run by root, which has cgroups
#   podman-rootless  Podman run by the account itself, which under cgroup v1 has only rlimits
#
#   setup_file() { engines_start docker podman; }      # also builds rts-worker:local in each
#   teardown_file() { engines_stop; }
#   @test "…" { use_driver docker; turn 0; }            # or: use_driver bwrap
# shellcheck disable=SC2154 # see common.bash

engines_start() {
    [[ $EUID == 0 ]] && PATH=$PATH:/usr/sbin type dockerd podman runc newuidmap &>/dev/null || return 0
    ENGINES=$(mktemp -d /tmp/rts-e.XXXXXX) # Podman allows 50 bytes for its state's path
    export ENGINES
    chmod 755 "$ENGINES"
    local name
    for name; do
        mkdir -m 755 "$ENGINES/$name"
        "start_${name//-/_}" </dev/null >"$ENGINES/$name/log" 2>&1 3>&-
    done
    for name; do
        PATIENCE=60 eventually engine_answers "$name" || fail "$(tail "$ENGINES/$name/log")" || return
        on_engine "$name" "$RTS_PREFIX/share/rts/scripts/make-image" --engine "${name%-*}"
    done
}

engines_stop() {
    [[ -n ${ENGINES:-} ]] || return 0
    local dir pid
    for dir in "$ENGINES"/*/; do
        dir=${dir%/}
        remove_containers "${dir##*/}" || true
        pid=$(cat "$dir/pid" "$dir/run/libpod/tmp/pause.pid" 2>/dev/null) || true
        [[ -z $pid ]] || ! kill "$pid" || eventually has_ended "$pid"
    done
    findmnt -rno TARGET | grep "^$ENGINES/" | sort -r | xargs -r umount -l
    rm -rf "$ENGINES"
}

has_ended() {
    [[ $(ps -o state= -p "$1") != [RSD] ]]
}

# Points the test's config and environment at a driver: use_driver bwrap|ENGINE
use_driver() {
    if [[ $1 != bwrap ]]; then
        [[ -n ${ENGINES:-} ]] || skip "needs root, and the engines that scripts/deps installs"
        engine_environment "$1"
    fi
    ENGINE=$1
    configure --arg driver "${1%-*}" '.driver = $driver'
}

# Runs the client of the engine that use_driver chose: engine ps --all
engine() {
    on_engine "$ENGINE" "${ENGINE%-*}" "$@"
}

# Runs a container that is not rts's. Podman's default ulimits are more than a confined root may grant.
plain_container() {
    engine run --network none --ulimit nofile=256:256 --ulimit nproc=4096:4096 "$@"
}

# Makes an image of a directory and nothing else: build_image ENGINE NAME DIR [INSTRUCTION]...
# A worker's image needs 'LABEL rts.protocol=sealed-1', and an ENTRYPOINT unless the config has one.
build_image() {
    local instruction changes=()
    for instruction in "${@:4}"; do
        changes+=(--change "$instruction")
    done
    tar -C "$3" --owner=0 --group=0 --mode=a+rX -c . |
        on_engine "$1" "${1%-*}" import "${changes[@]}" - "$2" >/dev/null 2>&1
}

# Copies programs of this machine, and the libraries that they load, into a root: add_programs DIR NAME...
add_programs() {
    local name path
    mkdir -p "$1/bin"
    for name in "${@:2}"; do
        path=$(type -P "$name")
        cp "$path" "$1/bin/${name##*/}"
        ldd "$path" 2>/dev/null | grep -o '/[^ ]*' | xargs -r cp --parents -nLt "$1"
    done
}

# The names of the containers that this test's installation has, running or not.
containers() {
    local sum
    sum=$(printf %s "$T/run" | sha256sum)
    engine ps --all --filter "label=rts.installation=${sum:0:12}" --format '{{.Names}}'
}

no_containers() {
    local names
    names=$(containers) && [[ -z $names ]]
}

# Runs a command with an engine's environment, as the account if that is who owns the engine.
on_engine() (
    engine_environment "$1"
    cd / || exit
    if [[ $1 == *-rootless ]]; then as_account "${@:2}"; else "${@:2}"; fi
)

engine_environment() {
    local dir=$ENGINES/$1
    unset DOCKER_CONTEXT CONTAINER_HOST CONTAINER_CONNECTION CONTAINERS_CONF CONTAINERS_STORAGE_CONF
    export DOCKER_HOST=unix://$ENGINES/docker/socket
    case $1 in
    podman) export CONTAINER_HOST=unix://$dir/socket ;;
    podman-rootless)
        export CONTAINERS_CONF=$dir/containers.conf CONTAINERS_STORAGE_CONF=$dir/storage.conf
        export XDG_RUNTIME_DIR=$dir/run XDG_CONFIG_HOME=$dir/config XDG_DATA_HOME=$dir/share
        ;;
    esac
}

engine_answers() {
    [[ $1 == *-rootless ]] || chown "$ACCOUNT" "$ENGINES/$1/socket" 2>/dev/null || return
    on_engine "$1" "${1%-*}" ps >/dev/null 2>>"$ENGINES/$1/log"
}

remove_containers() {
    local ids now=()
    [[ $1 == docker ]] || now=(--time 0)
    mapfile -t ids < <(on_engine "$1" "${1%-*}" ps --all --quiet)
    ((${#ids[@]} == 0)) || on_engine "$1" "${1%-*}" rm --force "${now[@]}" "${ids[@]}" >/dev/null
}

# With a containerd of its own, whatever runs on the machine, and no hand in its network.
start_docker() {
    local dir=$ENGINES/docker
    echo "{\"deprecated-key-path\":\"$dir/key.json\"}" >"$dir/daemon.json"
    PATH=$PATH:/usr/sbin:/sbin dockerd --config-file "$dir/daemon.json" --host "unix://$dir/socket" \
        --data-root "$dir/data" --exec-root "$dir/exec" --pidfile "$dir/pid" \
        --containerd-namespace "rts-${ENGINES##*.}" --containerd-plugins-namespace "rts-${ENGINES##*.}-plugins" \
        --bridge=none --iptables=false --ip-forward=false --ip-masq=false &
}

write_podman_config() {
    cat >"$1/containers.conf" <<CONF
[network]
network_config_dir = "$1/networks"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
static_dir = "$1/data/libpod"
volume_path = "$1/data/volumes"
tmp_dir = "$1/run/libpod/tmp"
CONF
    cat >"$1/storage.conf" <<CONF
[storage]
driver = "vfs"
graphroot = "$1/data"
rootless_storage_path = "$1/data"
runroot = "$1/run/storage"
CONF
}

start_podman() {
    local dir=$ENGINES/podman
    write_podman_config "$dir"
    (cd "$dir" && CONTAINERS_CONF=$dir/containers.conf CONTAINERS_STORAGE_CONF=$dir/storage.conf \
        exec podman system service --time 0 "unix://$dir/socket") &
    echo $! >"$dir/pid"
}

# The account needs subordinate ids. It gets them in a private view of /etc, where Podman starts
# the process whose namespaces all its later commands join.
start_podman_rootless() {
    local dir=$ENGINES/podman-rootless
    write_podman_config "$dir"
    mkdir -m 700 "$dir/run" "$dir/config" "$dir/share"
    echo "${ACCOUNT%:*}:1000000000:65536" >"$dir/subid"
    own "$dir"
    (
        engine_environment podman-rootless
        # shellcheck disable=SC2016 # the inner shell's
        cd / && HOME=$dir unshare --mount --propagation slave sh -ec '
            mount --bind "$1" /etc/subuid
            mount --bind "$1" /etc/subgid
            exec setpriv --reuid "$2" --regid "$3" --clear-groups podman unshare true' \
            - "$dir/subid" "${ACCOUNT%:*}" "${ACCOUNT#*:}"
    )
}
