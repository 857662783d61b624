#!/usr/bin/env bats
# What is shipped: a clone, its source archive and the Debian package.
# shellcheck disable=SC2016,SC2154 # commands for inner shells; variables set by bats and the helpers

load helpers/common

# bats test_tags=root,once
@test "package: an install from a clone, and the Debian package, each run a turn with the checkout gone" {
    needs_root "installs a package, in a mount namespace"
    endpoint
    git init -q origin
    git -C origin --work-tree "$SOURCE" add --all -- . ':!*/node_modules/*'
    git -C origin -c user.name=test -c user.email=test@localhost commit -qm 'All of it'
    git clone -q "file://$T/origin" clone

    # The archive is the clone, file for file. Unoptimised, the build takes a third of the time.
    LIMIT=600 expect 0 make -s -C clone -j2 CFLAGS=-O0 install deb dist PREFIX="$T/installed"
    mkdir unpacked
    tar -xf clone/build/rts-*.tar.gz -C unpacked
    diff -r -x .git -x build clone unpacked/rts-*
    mv clone/build/rts_*.deb rts.deb
    rm -rf origin clone unpacked

    expect 0 installed/bin/rts-turn <<<"$(request)"
    holds '.ok and .usage.modelCalls == 1'

    expect 0 dpkg-deb --field rts.deb Depends
    [[ $output == *libjq1*bubblewrap* && $output == *libcurl4* && $output == *libsqlite3-0* ]]
    request >request.json
    mkdir layers
    PATH=/usr/sbin:/usr/bin LIMIT=300 expect 0 unshare --mount sh -ec '
        mount -t tmpfs none layers
        for dir in /usr /var; do
            mkdir -p "layers/upper$dir" "layers/work$dir"
            mount -t overlay -o "lowerdir=$dir,upperdir=$PWD/layers/upper$dir,workdir=$PWD/layers/work$dir" none "$dir"
        done
        dpkg --no-triggers --install rts.deb >&2
        rts-turn <request.json
        rts doctor >&2
        dpkg --no-triggers --purge rts >&2
        test ! -e /usr/bin/rts-turn -a ! -e /usr/libexec/rts'
    holds '.ok and .usage.modelCalls == 1'
}
