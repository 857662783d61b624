# A whole sealed turn, with one loopback model call, against bare bubblewrap.
# shellcheck disable=SC2154 # see scripts/lib/bench.bash

echo '{"channel":"bench:1","speaker":{"id":"42","name":"Mia"},"text":"Hello"}' >"$work/hello.json"
# Started as root, this first turn also makes the account's cgroups.
limits=$(rts-turn <"$work/hello.json" | jq -er .sandbox.limits)

measure bwrap "$bare_bwrap" turn "rts-turn <$work/hello.json"
check_all turn ".text == \"[stand-in] You said: Hello\" and .sandbox.limits == \"$limits\""
report_ratio "a turn ($limits) / bare bwrap" turn bwrap '<=' 7
