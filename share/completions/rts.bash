# Bash completion for the rts programs. `rts __complete` works out the choices from --help.

_rts_complete() {
    local line=${COMP_LINE:0:COMP_POINT} words front=rts choice
    # Not COMP_WORDS, which splits a channel at its colon.
    # shellcheck disable=SC2162 # a backslash keeps a space in its word
    read -a words <<<"$line"
    [[ $line != *[!\\][[:space:]] ]] || words+=('')
    words[0]=${words[0]/#\~\//$HOME/}
    [[ ${words[0]} != */* ]] || front=${words[0]%/*}/rts

    # Readline replaces only $2, the part after the last : or =.
    local kept=${words[-1]%"$2"}
    COMPREPLY=()
    while IFS=$'\t' read -r choice _; do
        case $choice in
        :files) compopt -o default ;;
        :directories) compopt -o dirnames ;;
        *) COMPREPLY+=("${choice#"$kept"}") ;;
        esac
    done < <("$front" __complete "${words[@]}" 2>/dev/null)
}

complete -F _rts_complete @PROGRAMS@
