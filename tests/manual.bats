#!/usr/bin/env bats
# The manual against the programs.

load helpers/common
load helpers/mcp

# A section of a page, as plain text.
section() {
    mandoc -T utf8 -O width=400 "$1" | sed 's/.\x08//g' | sed -n "/^$2\$/,/^[A-Z]/p"
}

@test "manual: every program has --help, --version and a page, with no config and no stdin" {
    rm "$RTS_CONFIG"
    for path in "$RTS_PREFIX"/bin/*; do
        name=${path##*/}
        expect 0 "$name" --help </dev/null
        [[ $output == "Usage: $name "* ]]
        expect 0 "$name" --version </dev/null
        [[ $output =~ ^$name\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
        [[ -f $RTS_PREFIX/share/man/man1/$name.1 ]] || fail "$name has no page"
        expect 2 "$name" --no-such-option </dev/null
    done
}

@test "manual: a page lists exactly the options that --help does" {
    for page in "$RTS_PREFIX"/share/man/man1/*.1; do
        name=$(basename "$page" .1)
        in_help=$("$name" --help | grep -oP '^  \K--[a-z0-9-]+' | sort -u)
        in_page=$(section "$page" OPTIONS | grep -P '^ {7}--' | grep -oP '(^ {7}|, )\K--[a-z0-9-]+' | sort -u)
        [[ -n $in_help && $in_help == "$in_page" ]] || fail "$name" "$(diff <(echo "$in_help") <(echo "$in_page"))"
    done
}

@test "manual: each program's page has the usual sections" {
    for page in "$RTS_PREFIX"/share/man/man1/*.1; do
        for heading in NAME SYNOPSIS DESCRIPTION OPTIONS INPUT OUTPUT "EXIT STATUS" SECURITY EXAMPLES; do
            grep -qx ".SH $heading" "$page" || fail "$page has no $heading"
        done
    done
}

# Each .EX block under EXAMPLES runs in bash, against the stand-in. A block that needs more than
# that is marked `.\" tested in FILE` on the line before, and FILE must name the page. One that is
# not commands at all is marked `.\" a transcript`.
@test "manual: the examples run" {
    background rts-standin >"$T/standin.json" </dev/null
    eventually test -s "$T/standin.json"
    configure --slurpfile standin "$T/standin.json" '.modelUrl = $standin[0].url'
    ran=0
    for page in "$RTS_PREFIX"/share/man/man*/*; do
        while read -r _ _ _ file; do
            grep -qF "${page##*/}" "$SOURCE/$file" || fail "$page is not tested in $file"
        done < <(grep '^\.\\" tested in ' "$page")
        examples=$(sed -n '/^\.SH EXAMPLES/,/^\.SH [A-Z]/p' "$page" | sed -E '/^\.\\" (tested in |a transcript$)/,/^\.EE/d' |
            sed -n '/^\.EX/,/^\.EE/p' | sed -e '/^\.E[XE]/d' -e "s/\\\\(aq/'/g" -e 's/\\(dq/"/g' -e 's/\\-/-/g' -e 's/\\&//g' -e 's/\\e/\\/g')
        [[ -n $examples ]] || continue
        echo "$page"
        expect 0 bash -euo pipefail -c "$examples" </dev/null
        ran=$((ran + 1))
    done
    ((ran > 0))
}

@test "manual: the examples of mcp.md and precheck.md reach a server" {
    mcp_server sdk
    printf %s "$KEY" | tee mcp/key wiki.key >wx.key
    local_config() {
        guide_example "$1" json "${2:-1}" | sed -e "s|https://example.com/mcp|$MCP_URL/stateless|" -e "s|/etc/rts|$T|" >part.json
        configure --slurpfile part part.json '. + $part[0]'
    }

    local n
    for n in 1 2 3; do
        local_config mcp.md "$n"
        expect 0 rts-broker --check
    done
    expect 0 rts-broker --accept-tools wiki
    holds '.pinned == ["find-pages"]'

    local_config precheck.md
    guide_example precheck.md js >rain.mjs
    expect 0 bash -c "$(guide_example precheck.md sh)"
    holds '.wake and (.context | startswith("4 mm on 2"))'
}

# bats test_tags=root
@test "manual: operations.md sets up a service, watches it, backs it up and erases it" {
    needs_root "adds an account and units, in a mount namespace"
    endpoint
    {
        # There is no terminal for init to ask on and no systemd to start a unit, and a new uid
        # would leave its cgroups on the machine.
        cat <<'EOF'
mkdir -p etc/{logrotate.d,systemd/system}
cp -a /etc/{passwd,group,alternatives} etc
mount --bind etc /etc
for place in /var/{lib,log,backups}; do mount -t tmpfs -o mode=755 none "$place"; done
rts() { if [[ $1 == init ]]; then command rts "$@" --model m --model-url "$0"; else command rts "$@"; fi; }
systemctl() { command systemctl --root=/ "$1" "${@:3}"; }
useradd() { command useradd --non-unique --uid 65534 "$@"; }
EOF
        guide_example operations.md sh 1 | sed "s|/usr/local|$RTS_PREFIX|"
        echo 'rts chat --channel discord:1234 --speaker 42 <<<hello'
        guide_example operations.md sh 2
        # The table of rts-state's commands. Its first restore is for a new machine.
        grep -oP '^\|[^|]+\|`\Krts-state [^`]+' "$RTS_PREFIX/share/doc/rts/operations.md" |
            sed 's|^rts-state restore rts|rm -r /var/lib/rts/workspaces/*; &|'
        echo 'test -L /etc/systemd/system/timers.target.wants/rts-backup.timer'
    } >steps
    PATH=$PATH:/usr/sbin expect 0 unshare -m bash -eo pipefail -c "$(<steps)" "$MODEL_URL" </dev/null
    [[ $output == *"m answered"*"Hello there."*"1 turn "*$'\n0\ntrue\n'*'"exchanges":1'*'"erased":true'*'"expiredChannels":0'* ]]
}

@test "manual: operations.md leads from a doubled bill to a guest, their words, a block and a cap" {
    endpoint
    configure --arg t "$T" '.auditLog = "\($t)/audit.jsonl" | .transcripts = {} | .prices.m = {input: 2.5, output: 10}'
    for who in 7 42 42 42; do turn 0 "Write novel number $who" ".channel = \"discord:1234\" | .speaker.id = \"$who\""; done
    expect 0 bash -eo pipefail -c "$(guide_example operations.md sh 3)"
    [[ $output == *discord:42*discord:7*'Write novel number 42'* && $output != *'number 7'* ]]
    turn 1 hi '.channel = "discord:1234"'
    holds '.error.reason == "blocked"'

    guide_example operations.md json >part.json
    configure --slurpfile part part.json '. + $part[0]'
    turn 0 hi '.channel = "discord:1234" | .speaker.id = "7"'
    expect 0 bash -eo pipefail -c "$(guide_example operations.md sh 4)"
    holds '.quotas[0].left.cost == 0.499745'
}

@test "manual: its links, and the paths that architecture.md names, lead somewhere" {
    cd "$SOURCE"
    while IFS=: read -r page link; do
        target=${link%%#*}
        if [[ -n $target ]]; then target=$(dirname "$page")/$target; else target=$page; fi
        [[ -e $target ]] || fail "$page links to $link"
        [[ $link != *'#'* ]] ||
            sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; p}' "$target" | grep -qixF -- "${link#*#}" ||
            fail "$page links to $link, which is no heading"
    done < <(grep -oP '\]\(\K(?!https?:)[^) ]+(?=\))' README.md share/doc/*.md)
    while read -r path; do
        compgen -G "$path" >/dev/null || fail "architecture.md names $path"
    done < <(grep -oP '`\K(bin|libcommon|scripts|share|tests|worker)/[^`< ]+' share/doc/architecture.md)
}
