#!/usr/bin/env bats
# The manual against the programs.

load helpers/common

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
# that is marked `.\" tested in FILE` on the line before, and FILE must exist.
@test "manual: the examples run" {
    background rts-standin >"$T/standin.json" </dev/null
    eventually test -s "$T/standin.json"
    configure --slurpfile standin "$T/standin.json" '.modelUrl = $standin[0].url'
    ran=0
    for page in "$RTS_PREFIX"/share/man/man*/*; do
        while read -r _ _ _ file; do
            [[ -f $SOURCE/$file ]] || fail "$page names $file"
        done < <(grep '^\.\\" tested in ' "$page")
        examples=$(sed -n '/^\.SH EXAMPLES/,/^\.SH [A-Z]/p' "$page" | sed '/^\.\\" tested in /,/^\.EE/d' |
            sed -n '/^\.EX/,/^\.EE/p' | sed -e '/^\.E[XE]/d' -e "s/\\\\(aq/'/g" -e 's/\\(dq/"/g' -e 's/\\-/-/g' -e 's/\\&//g' -e 's/\\e/\\/g')
        [[ -n $examples ]] || continue
        echo "$page"
        expect 0 bash -euo pipefail -c "$examples" </dev/null
        ran=$((ran + 1))
    done
    ((ran > 0))
}
