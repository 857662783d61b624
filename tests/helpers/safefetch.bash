# What the tests of rts-safefetch share. It only ever runs inside the test's own network.
# shellcheck disable=SC2154 # variables of bats and internet.bash

load helpers/common
load helpers/internet

# fetch STATUS ARGUMENT...
fetch() {
    expect "$1" "${ENTER:?call internet first}" rts-safefetch "${@:2}"
}

# Demands a failure, without the cost of a jq: fetch_fails CODE REASON ARGUMENT...
fetch_fails() {
    fetch 1 "${@:3}"
    [[ $output == *'"ok":false'*"\"error\":{\"code\":\"$1\""* && $stderr == 'rts-safefetch: '* &&
        (-z $2 || $output == *"\"reason\":\"$2\""*) ]] || fail "${*:3}: wanted $1, $2" "got: $output"
}

# Demands this body, which must need no escapes: fetch_gives TEXT ARGUMENT...
fetch_gives() {
    fetch 0 "${@:2}"
    [[ $output == '{"ok":true,'*",\"text\":\"$1\"}" ]] || fail "${*:2}: wanted $1" "got: ${output:0:2000}"
}

# Demands a usage error: fetch_misused TEXT ARGUMENT...
fetch_misused() {
    fetch 2 "${@:2}"
    [[ $output == *'"code":"usage"'* && $stderr == *"$1"* ]] || fail "${*:2}: wanted $1" "got: $stderr"
}
