# What the probe and the implant report: lines of NAME=NUMBER, which the tests hold in $findings.
# shellcheck disable=SC2154 # see common.bash

# Takes them from the probe's reply, in $output.
take_findings() {
    [[ $output =~ \"text\":\"([^\"]*done=1)\" ]] || fail "the probe did not finish: $output" || return
    findings=$(printf %b "${BASH_REMATCH[1]}")
}

# Takes them from the implant's file.
take_report() {
    findings=$(tr -d '\0' <"$T/report")
}

# Demands each of these: found NAME=NUMBER...
found() {
    local wanted
    for wanted; do
        [[ $'\n'$findings$'\n' == *$'\n'"$wanted"$'\n'* ]] ||
            fail "${ENGINE:-}: no $wanted in: ${findings//$'\n'/ }" || return
    done
}

# Demands that each attempt was made, and failed; or that each succeeded.
stopped() { found "${@/%/=0}"; }
got_through() { found "${@/%/=1}"; }

# Demands that the search came across none of these canaries; or each of them.
saw_none() {
    local word
    for word; do
        [[ $findings != *"canary-$word="* ]] || fail "${ENGINE:-}: saw canary-$word" || return
    done
}
saw() { got_through "${@/#/canary-}"; }

# Demands that a finding is within a range: within NAME LEAST MOST
within() {
    [[ $findings =~ $1=([0-9]+) && ${BASH_REMATCH[1]} -ge $2 && ${BASH_REMATCH[1]} -le $3 ]] ||
        fail "${ENGINE:-}: $1 is not within $2 to $3 in: ${findings//$'\n'/ }"
}
