# Other machines than this one, made in namespaces that an ordinary user may have.
# shellcheck disable=SC2154 # see common.bash

# Writes $T/NAME, which runs its arguments as the account after these mounts: machine NAME SCRIPT
machine() {
    local uid=${ACCOUNT%:*} gid=${ACCOUNT#*:} drop=
    [[ $EUID != 0 ]] || drop="setpriv --reuid $uid --regid $gid --clear-groups"
    program "$1" <<SCRIPT
exec $drop unshare -rm sh -ec '$2; exec unshare --map-user $uid --map-group $gid "\$@"' - "\$@"
SCRIPT
}

machine_without_cgroups() {
    machine no-cgroups 'mount -t tmpfs -o ro none /sys/fs/cgroup'
}

# The cgroups of this test's installation.
own_cgroups() {
    local sum
    sum=$(printf %s "$T/run" | sha256sum)
    find /sys/fs/cgroup -type d -name "rts-${sum:0:12}-*" 2>/dev/null || true
}
