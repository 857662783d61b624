# What rts-pi-broker adds to a stream, in a real session whose sandbox only sleeps. Its key is as
# long as Anthropic's, since every event is searched for it.
# shellcheck disable=SC2154,SC2016 # see scripts/lib/bench.bash

mkdir -m 755 "$work/pi-idle"
variant pi-broker --arg work "$work" '.runRoot = "\($work)/pi-run" | .pi = {
    profiles: {default: {model: "m"}}, apiKey: {env: "PI_KEY"}, limits: {require: "none"},
    workerDir: "\($work)/pi-idle", entrypoint: ["/bin/sleep", "600"]}'
PI_KEY=sk-ant-api03-$(openssl rand -hex 48) \
    node "$here/lib/bench-pi.mjs" "$work/pi-broker.json" "$RUNS" >"$work/pi-broker.out"
read -r direct brokered kib < <(jq -r '[.direct, .brokered, .kib] | @tsv' "$work/pi-broker.out")

report "an event through rts-pi-broker - one sent directly" "$brokered - $direct" ms '<=' 2 \
    "$(printf '%.2f ms - %.2f ms' "$brokered" "$direct")"
report "rts-pi-broker's growth over 50 MiB to a slow reader" "$kib / 1024" MiB '<=' 4
