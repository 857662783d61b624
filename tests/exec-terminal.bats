#!/usr/bin/env bats
# rts-exec -- COMMAND, from an interactive shell in a real terminal.
# shellcheck disable=SC2016,SC2154 # commands for another shell; variables of setup

load helpers/common
load helpers/exec
load helpers/terminal

# In the terminal, `wrap COMMAND...` is rts-exec, and the prompt inside a sandbox is "in STATUS>".
setup() {
    exec_setup
    printf '#!/bin/bash\nexec %s --env %q -- "$@"\n' "${EXEC[*]@Q}" 'PS1=in $?> ' >wrap
    chmod +x wrap
    PATH=$T:$PATH open_terminal
    at '[0]'
    enter 'modes=$(stty -g); clear'
    at '[0]'
}

press() {
    term send-keys "$@"
}

modes_are_restored() {
    enter '[[ $(stty -g) == "$modes" ]] && echo "modes" restored'
    sees 'modes restored'
}

@test "exec --: an interactive shell has job control, Ctrl-C and the window's size, and leaves the modes as they were" {
    enter 'wrap bash --norc'
    answer 'in 0>' 'tty; stty size; echo "$TERM"'
    sees /dev/pts/0
    sees '100 80'
    sees "$(term show -gv default-terminal)"
    term resize-window -x 70 -y 50
    enter 'until [[ $(stty size) == "50 70" ]]; do sleep 0.05; done; echo "re"sized'
    sees resized

    enter "sleep $NAP"
    eventually sleepers 1
    press C-z
    answer 'in 148>' fg
    at "sleep $NAP"
    eventually pgrep -r S -fx "sleep $NAP"
    press C-c
    answer 'in 130>' 'stty raw -echo; exit 5'
    sees '[5]'
    modes_are_restored
}

@test "exec --: Ctrl-Z returns to the caller's shell, and fg to the command" {
    echo 'wrap "$@"; exit' >script
    enter "${AS_ACCOUNT[*]} sh ./script sh -c 'echo \"be\"gun; read -r line; echo \"got \$line\"; exec sleep $NAP'"
    sees begun
    press C-z
    at '[148]'
    modes_are_restored
    enter 'clear; bg; echo "be"side'
    sees beside
    enter fg
    await_screen 'the job' grep -q 'sh ./script'
    enter typed
    sees 'got typed'
    eventually sleepers 1
    pkill -TERM -P "$(pgrep -P "$(term display -p '#{pane_pid}')")"
    at '[143]'
    enter clear
    modes_are_restored
}

@test "exec --: Ctrl-C ends the caller's script too, but a command cannot do that by itself" {
    local output
    for output in /dev/tty /dev/null; do
        enter "clear; ${AS_ACCOUNT[*]} bash -c 'wrap sh -c \"kill -INT 0\"; wrap sleep $NAP >$output; touch went-on'"
        eventually sleepers 1
        press C-c
        at '[130]'
        eventually sleepers 0
        [[ ! -e went-on ]]
    done
}

@test "exec --: in a pipeline the keyboard is left to others until the command asks for it" {
    enter "wrap sh -c 'echo one; exec sleep $NAP' | { read -r first; read -rsp \"\$first?\" word </dev/tty; echo \"told \$word\"; }"
    answer 'one?' secret
    sees 'told secret'
    eventually sleepers 1
    press C-c
    eventually sleepers 0

    enter "clear; echo piped | wrap bash -c 'read -r in; read -rsp \"\$in?\" word </dev/tty; echo \"<\$word>\" >&2' | cat"
    answer 'piped?' hidden
    at '[0]'
    [[ $(screen) == 'piped?<hidden>'* ]]

    # This command only waits for input to be there, which does not show that it wants any.
    enter "clear; wrap bash -c 'echo waits; until read -rt 0; do sleep 0.05; done; cat' | sed -u 's/.*/\U&/'"
    at WAITS
    enter 'some words'
    press C-d
    sees 'SOME WORDS'
    at '[0]'
    modes_are_restored
}

@test "exec --: the sandbox has no descriptor of the caller's terminal, whichever streams are that terminal" {
    cat >"$W/probe" <<'END'
#!/bin/sh
# Says which streams are terminals, and whether any descriptor or device is the one named by $1.
for fd in 0 1 2; do [ -t $fd ] && kinds=${kinds}t || kinds=${kinds}-; done
stat -Lc %d:%i /proc/[0-9]*/fd/* /dev/console /dev/pts/* 2>/dev/null | grep -qx "$1" && kinds="$kinds reached"
echo "$kinds" >>seen
END
    cat >combinations <<'END'
terminal=$(tty)
for in in "$terminal" /dev/null; do for out in "$terminal" /dev/null; do for err in "$terminal" /dev/null; do
    "$@" ./probe "$(stat -c %d:%i "$terminal")" <"$in" >"$out" 2>"$err"
done; done; done
END
    chmod +x "$W/probe"
    enter 'sh combinations wrap; echo "fin"ished'
    sees finished
    [[ $(paste -sd ' ' "$W/seen") == 'ttt tt- t-t t-- -tt -t- --t ---' ]]

    # A sandbox that is simply given the streams has it in every combination with a terminal.
    rm "$W/seen"
    enter "clear; sh ./combinations ${AS_ACCOUNT[*]} bwrap --unshare-all --new-session --dev-bind / / --proc /proc --dev /dev --chdir $W; echo \"con\"trolled"
    sees controlled
    [[ $(grep -c reached "$W/seen") == 7 ]]
}

@test "exec --: a command is hung up on when a terminal goes, even one that does not control us" {
    enter "setsid -w wrap sh -c 'trap \"touch hung-up; exit\" HUP; sleep $NAP & wait'"
    eventually sleepers 1
    term kill-server
    eventually test -e "$W/hung-up"
    eventually sleepers 0
}
