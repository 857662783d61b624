# A whole sealed turn, with one loopback model call: against bare bubblewrap, and over HTTPS.
# shellcheck disable=SC2154 # see scripts/lib/bench.bash

measure bwrap "$bare_bwrap" turn "rts-turn <$work/hello.json"
check_all turn "$said_hello"
report_ratio "a turn ($limits) / bare bwrap" turn bwrap '<=' 5.5

start_model
variant http --arg url "$model_http/hello" '.modelUrl = $url'
variant https --arg url "$model_https/hello" --arg ca "$work/model-ca.pem" '.modelUrl = $url | .caFile = $ca'
measure http "rts-turn --config $work/http.json <$work/hello.json" \
    https "rts-turn --config $work/https.json <$work/hello.json"
check_all http '.text == "Hello."'
check_all https '.text == "Hello."'
report "a turn over HTTPS - over HTTP" "$(median https) - $(median http)" ms '<=' 15 \
    "$(printf '%.1f ms - %.1f ms' "$(median https)" "$(median http)")"
