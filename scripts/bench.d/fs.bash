# grep over 20,000 source-like files of 100 lines, against GNU grep; and its memory in smaller trees.
# shellcheck disable=SC2154 # see scripts/lib/bench.bash

fs_make_tree() {
    mkdir -p "$1"/{00..19}/{0..9}
    awk -v tree="$1" 'BEGIN {
        srand(1)
        split("request reply channel buffer length result options handler context error", words)
        for (n = 0; n < 20000; n++) {
            file = sprintf("%s/%02d/%d/module-%d.js", tree, n / 1000, n / 100 % 10, n)
            for (line = 1; line <= 100; line++)
                printf "    const %s%d = await %s.get(%s);\n", words[int(rand() * 10) + 1], line,
                    words[int(rand() * 10) + 1], words[int(rand() * 10) + 1] >file
            if (n % 200 == 0)
                printf "    throw new Failure(%d); // FIXME\n", n + 10000 >file
            close(file)
        }
    }'
    chmod -R a+rX "$1"
}

# The peak resident size in KiB, of rts-fs or its child. A median, since the layout is random.
fs_peak() {
    for _ in {1..9}; do
        { as_account /usr/bin/time -f %M rts-fs --root "$1" grep <"$work/word.json" >/dev/null; } 2>&1
    done | sort -n | sed -n 5p
}

bench_fs() {
    local tree=$work/tree RUNS=$((RUNS / 10 < ROUNDS ? ROUNDS : RUNS / 10)) name pattern small large
    fs_make_tree "$tree"
    while read -r name pattern; do
        jq -nc --arg pattern "$pattern" '{pattern: $pattern}' >"$work/$name.json"
        measure "gnu-$name" "grep -rnE '$pattern' $tree" "fs-$name" "rts-fs --root $tree grep <$work/$name.json"
        check_all "fs-$name" '.scanned == 20000 and (.text | split("\n") | length) == 100'
        [[ $(jq -r .text "$work/fs-$name.out" | sort -u) == $(cut -c $((${#tree} + 2))- "$work/gnu-$name.out" |
            sed -E 's/^[^:]*:[0-9]+:/& /' | sort -u) ]] || { echo "bench: the two greps differ" >&2 && return 1; }
        report_ratio "grep in 20,000 files, $name / GNU grep -rn" "fs-$name" "gnu-$name" '<=' 1.5
    done <<'TABLE'
word FIXME
regex new [A-Z][a-z]+\([0-9]+\)
choice //.(TODO|FIXME|XXX)
classes [0-9]{5}
TABLE

    small=$(fs_peak "$tree/00") large=$(fs_peak "$tree")
    report "grep's memory, 20,000 files / 1,000 files" "$large / $small" x '<=' 1.1 "$large KiB / $small KiB"
}

bench_fs
