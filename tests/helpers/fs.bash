# For the tests of rts-fs. $FS is the command up to the tool's name, with the root at $T/ws.
# These compare in bash, since jq takes longer to start than a call takes.
# shellcheck disable=SC2034,SC2154 # variables shared with bats and the test files

setup() {
    common_setup
    mkdir ws outside
    echo 'TOP SECRET' >outside/secret.txt
    FS=(rts-fs --root ws)
}

# Writes a file of the root, with printf's escapes: put PATH [CONTENT]
put() {
    [[ $1 != */* ]] || mkdir -p "ws/${1%/*}"
    printf %b "${2-x\n}" >"ws/$1"
}

# Runs a tool: call STATUS TOOL ARGUMENTS [OPTION]...
call() {
    status=0
    output=$(timeout -k 5 120 "${FS[@]}" "${@:4}" "$2" <<<"$3" 2>"$T/stderr" 3>&-) || status=$?
    stderr=$(<"$T/stderr")
    [[ $status == "$1" && ! $stderr =~ Sanitizer|runtime\ error ]] ||
        fail "$2 ${3:0:200} ${*:4}: wanted status $1, got $status" "${output:0:2000}" "$stderr"
}

# Demands that the last output has each of these texts.
has() {
    local text
    for text; do
        [[ $output == *"$text"* ]] || fail "no $text in: ${output:0:2000}" || return
    done
}

# Demands this text exactly, with printf's escapes: gives TEXT TOOL ARGUMENTS [OPTION]...
gives() {
    local wanted
    printf -v wanted %b "$1"
    call 0 "${@:2}" --text || return
    [[ $output == "$wanted" ]] || fail "$2 $3 ${*:4}: wanted" "$wanted" "got" "${output:0:2000}"
}

# Demands a refusal that shows nothing of the host: refuses REASON TOOL ARGUMENTS [OPTION]...
refuses() {
    call 1 "${@:2}" || return
    [[ $output == '{"ok":false,'*"\"reason\":\"$1\""* && $stderr == 'rts-fs: '* ]] ||
        fail "$2 ${3:0:200}: wanted $1, got ${output:0:2000}" || return
    [[ $output$stderr != *"$T"* && $output != *'TOP SECRET'* ]] || fail "it leaks: $output"
}

# Demands that the operator is told this: misused TEXT ARGUMENT...
misused() {
    expect 2 rts-fs "${@:2}" </dev/null && has "$1"
}

# Demands a file's bytes, with printf's escapes: content_is PATH CONTENT
content_is() {
    cmp "ws/$1" <(printf %b "$2")
}

# Sets $REPLY to TEXT repeated: repeat COUNT TEXT
repeat() {
    REPLY=$(yes -- "$2" | head -n "$1" | tr -d '\n')
}

# Every name beneath these folders, with its kind, mode and content.
tree_of() {
    find "$@" -printf '%y %m %p %l\n' -type f -exec sha256sum {} + | sort
}

# From here on the tools run as the account, for whom permissions count.
unprivileged() {
    own "$T"
    FS+=(--user "$ACCOUNT")
}

# From here on the tools run under strace, with these options. LeakSanitizer cannot work there.
under_strace() {
    FS=(env "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0" strace -f -o "$T/trace" "$@" "${FS[@]}")
}
