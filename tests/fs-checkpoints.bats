#!/usr/bin/env bats
# rts-fs --state: checkpoints, and rewinding to them.
# shellcheck disable=SC2030,SC2031 # each test changes only its own $FS

load helpers/common
load helpers/fs

setup() {
    common_setup
    mkdir ws outside
    echo 'TOP SECRET' >outside/secret.txt
    FS=(rts-fs --root ws --state undo --session s)
    STORE=undo/043a718774c572bd8a25adbeb1bfcd5c0256ae11cecf9f9c3f925d0e52beaf89
}

# write TURN PATH CONTENT [OPTION]...
write() {
    call 0 write_file "{\"path\":\"$2\",\"content\":\"$3\"}" --turn "$1" "${@:4}"
}

# Demands this list, written without its quotes: lists CHECKPOINTS [OPTION]...
lists() {
    call 0 checkpoints '' "${@:2}" || return
    [[ ${output//\"/} == "{ok:true,checkpoints:[$1]}" ]] || fail "wanted $1, got $output"
}

# Demands this report, likewise: rewinds ARGUMENTS RESTORED DELETED SKIPPED [OPTION]...
rewinds() {
    call 0 rewind "$1" "${@:5}" || return
    [[ ${output//\"/} == *",restored:[$2],deleted:[$3],skipped:[$4]}" ]] || fail "$1 gave $output"
}

@test "checkpoints: a rewind puts back content and modes, and deletes what was created" {
    put notes.md '# Notes\n' && put bytes '\xff\0\r\n'
    chmod 750 ws/notes.md
    before=$(tree_of ws)
    call 0 edit_file '{"path":"notes.md","old_string":"Notes","new_string":"Plan"}' --turn 0
    write 1 new/todo.md 'ship it'
    write 1 ./notes.md later
    write 1 bytes text
    chmod 600 ws/notes.md
    lists '{turn:0,paths:[notes.md]},{turn:1,paths:[new/todo.md,notes.md,bytes]}'

    changed=$(tree_of ws undo)
    rewinds '{"toTurn":0,"dryRun":true}' bytes,notes.md new/todo.md ''
    has '"dryRun":true'
    rewinds '' bytes,notes.md new/todo.md '' --turn 1 --dry-run
    [[ $(tree_of ws undo) == "$changed" ]]

    rewinds '{"toTurn":"1"}' bytes,notes.md new/todo.md ''
    content_is notes.md '# Plan\n'
    lists '{turn:0,paths:[notes.md]}'
    rewinds '{"toTurn":0}' notes.md '' ''
    rmdir ws/new
    [[ $(tree_of ws) == "$before" && $(ls "$STORE") == index.json ]]
    rewinds '{"toTurn":0}' '' '' ''
}

@test "checkpoints: a turn keeps one copy of a path, and nothing for a write that changes nothing" {
    put a first && put same x
    ln -s a ws/link
    write 0 a second
    write 0 link third
    write 0 same x
    call 0 edit_file '{"path":"a","old_string":"second","new_string":"third"}' --turn 1
    chmod 444 ws/same
    refuses read_only_file write_file '{"path":"same","content":"y"}' --turn 1
    refuses quota_files write_file '{"path":"b","content":"y"}' --turn 1 --quota-files 1
    lists '{turn:0,paths:[a]}'
    [[ $(cat "$STORE"/????????????????*) == first && $(grep -o '"path":"a"' "$STORE"/index.json | wc -l) == 2 ]]
    [[ $(stat -c %a undo "$STORE" "$STORE"/* | uniq) == $'700\n600' ]]
    rewinds '{"toTurn":0}' a '' ''
    content_is a first
}

@test "checkpoints: a file that changed since is skipped, unless forced" {
    for name in edited gone reverted undone; do
        put $name old
        write 0 $name new
    done
    write 0 made new
    write 0 made-and-gone new
    write 1 reverted newer
    put edited mine && put made mine && put reverted new && put undone old
    rm ws/gone ws/made-and-gone
    skipped=$(printf '{path:%s,reason:changed-since},' edited gone made reverted)
    rewinds '{"toTurn":0,"dryRun":true}' '' '' "${skipped%,}"
    cp -a undo spare
    rewinds '{"toTurn":0}' '' '' "${skipped%,}"
    content_is edited mine
    rewinds '{"toTurn":0,"force":true}' '' '' ''

    rewinds '{"toTurn":0}' edited,gone,reverted made '' --state spare --force
    [[ $(cat ws/*) == oldoldoldold ]]
}

@test "checkpoints: what is no longer a file, or is too large, is skipped even if forced" {
    FS+=(--max-file-bytes 5)
    put dir old && put fits 12345 && put large 123456 && put link old && put other keep
    for name in dir fifo large link under/a; do write 0 $name new; done
    write 0 fits 123456
    write 0 made-large 123456
    rm -r ws/{dir,fifo,link,under}
    mkdir ws/dir && mkfifo ws/fifo && ln -s other ws/link && put under
    skipped=$(printf '{path:%s,reason:%s},' dir not-a-file fifo not-a-file large too-large \
        link not-a-file made-large too-large under/a not-a-file)
    rewinds '{"toTurn":0,"force":true}' fits '' "${skipped%,}"
    [[ $(cat ws/{fits,large,made-large,other}) == 12345new123456keep ]]

    FS=("${FS[@]:0:7}")
    truncate -s 1000000 ws/a
    truncate -s 1000001 ws/b
    write 0 a new && write 0 b new
    rewinds '{"toTurn":0}' a '' '{path:b,reason:too-large}'
}

@test "checkpoints: a rewind is confined, and checks everything before it writes" {
    put a old && put sub/secret.txt old
    write 0 a new
    write 0 sub/secret.txt 'TOP SECRET\n'
    mv ws/sub sub && ln -s ../outside ws/sub
    before=$(tree_of ws outside undo)
    refuses outside_root rewind '{"toTurn":0,"force":true}'
    has '"message":"sub/secret.txt: '
    [[ $(tree_of ws outside undo) == "$before" ]]
    rm ws/sub && mv sub ws/sub

    cp "$STORE"/index.json index
    sed 's|sub/secret|../outside/secret|' index >"$STORE"/index.json
    refuses outside_root rewind '{"toTurn":0,"force":true}'
    cp index "$STORE"/index.json
    echo damaged | tee "$STORE"/????????????????* >/dev/null
    call 2 rewind '{"toTurn":0}'
    has '"code":"bad_state"' 'missing or damaged'
    content_is a new
}

@test "checkpoints: only the newest 20 turns are kept" {
    put a 0
    for turn in {0..20}; do write "$turn" a $((turn + 1)); done
    refuses expired rewind '{"toTurn":0}'
    rewinds '{"toTurn":1,"dryRun":true}' a '' ''
    write 30 a 31 --max-turns 2
    lists '{turn:20,paths:[a]},{turn:30,paths:[a]}'
    [[ $(find "$STORE" -type f | wc -l) == 3 ]]
    refuses expired rewind '{"toTurn":19}'
    rewinds '{"toTurn":31}' '' '' ''
    rewinds '{"toTurn":25}' a '' ''
    content_is a 21
}

@test "checkpoints: turns may have names, and sessions are apart" {
    write m9 a 1 && write m1 b 1 && write m5 a 2
    write 0 c 1 --session ../other
    refuses unknown_turn rewind '{"toTurn":"m2"}'
    refuses arguments rewind '{}'
    refuses arguments rewind '{"toTurn":1234567890123456789}'
    rewinds '{"toTurn":"m1"}' a b ''
    rewinds '{"toTurn":"m1"}' '' '' ''
    lists '{turn:m9,paths:[a]}'
    call 0 clear ''
    lists ''
    [[ -z $(ls "$STORE") && $(cat ws/*) == 11 ]]
    lists '{turn:0,paths:[c]}' --session ../other

    FS=(rts-fs --root ws --state fresh)
    lists ''
    call 0 clear ''
    [[ ! -e fresh ]]
    call 0 write_file '{"path":"d","content":""}'
    lists '{turn:0,paths:[d]}' --session default
}

@test "checkpoints: a kill at each step loses nothing, whether or not the call runs again" {
    plain=("${FS[@]}")
    for again in false true; do
        for step in 1 2 3 4; do # the copy, the index, the file, the index
            FS=("${plain[@]}")
            put a old
            write 0 a first
            under_strace -e "inject=/^rename:signal=KILL:when=$step"
            call 137 write_file '{"path":"a","content":"second"}' --turn 1
            FS=("${plain[@]}")
            if ((step < 4)); then content_is a first; else content_is a second; fi
            ! $again || write 1 a second
            if $again || ((step == 4)); then restored=a; else restored=; fi
            rewinds '{"toTurn":1,"dryRun":true}' "$restored" '' ''
            rewinds '{"toTurn":0}' a '' ''
            content_is a old
            [[ $(ls -A "$STORE" ws) == *$':\nindex.json\n\nws:\na' ]]
        done
    done
}

@test "checkpoints: a killed rewind can be run again, and a write fails if its backup does" {
    plain=("${FS[@]}")
    put a old && put b old
    under_strace -e inject=fsync:error=ENOSPC
    mkdir -p "$STORE" && chmod 700 "$STORE"
    call 2 write_file '{"path":"a","content":"new"}'
    content_is a old
    FS=("${plain[@]}")
    under_strace -e inject=/^rename:error=EIO:when=3
    refuses io write_file '{"path":"a","content":"new"}'
    FS=("${plain[@]}")
    lists ''

    write 0 a new && write 0 b new
    under_strace -e inject=/^rename:signal=KILL:when=2
    call 137 rewind '{"toTurn":0}'
    FS=("${plain[@]}")
    rewinds '{"toTurn":0}' b '' ''
    [[ $(cat ws/*) == oldold ]]
}

@test "checkpoints: the store is out of the tools' reach" {
    ln -s ws alias
    ln -s ../outside ws/out
    for state in ws ws/.undo ws/a/b alias/undo outside/../ws/undo ws/out ws/out/undo; do
        misused 'within the root' --root ws --state "$state" write_file
    done
    [[ $(ls -A ws) == out ]]
    write 0 a new
    ln -s ../undo ws/undo
    refuses outside_root list_dir '{"path":"undo"}'
    chmod 755 "$STORE"
    call 2 checkpoints ''
    has 'chmod it to 700'
}

@test "checkpoints: version 1 opens; a later, damaged or foreign index stops writes and stays" {
    put a new
    old=cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4
    new=11507a0e2f5e69d5dfa40a62a1bd7b6ee57e6bcd85c67c9b8431b36fff21c437
    mkdir -p "$STORE" && chmod 700 "$STORE"
    printf old >"$STORE"/"$old"
    cat >index <<JSON
{"version": 1, "session": "s", "root": "$T/moved", "maxFileBytes": 1000000, "expired": "2", "writes": [
  {"turn": "3", "path": "a", "before": {"kind": "file", "sha256": "$old", "mode": 384}, "sha256": "$new"},
  {"turn": "3", "path": "a", "sha256": "$old", "unfinished": true},
  {"turn": "4", "path": "b", "before": {"kind": "absent"}, "sha256": "$new"},
  {"turn": "4", "path": "c", "before": {"kind": "too-large"}, "sha256": "$new"}]}
JSON
    while IFS='|' read -r change wanted; do
        sed "$change" index | tee changed >"$STORE"/index.json
        call 2 write_file '{"path":"a","content":"newer"}'
        has '"code":"bad_state"' "$wanted"
        cmp changed "$STORE"/index.json
    done <<TABLE
s/"version": 1/"version": 2/|later version
\$d|is damaged
s,$old,../../x,|is damaged
s/moved/outside/|belongs to the root
TABLE
    sed 's/$/\r/' index >"$STORE"/index.json
    rewinds '{"toTurn":3}' a '' '{path:c,reason:too-large}'
    [[ $(<ws/a) == old && $(stat -c %a ws/a) == 600 ]]
    echo '{' >"$STORE"/index.json
    call 0 clear ''
    write 0 a new
}
