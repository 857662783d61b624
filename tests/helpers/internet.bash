# A private internet for a test: see ./netns and ./internet.mjs. Load it after common.bash.
# shellcheck disable=SC2034,SC2154 # variables shared with the test files

# Starts it, with HTTPS if `certificates` has been called. "$ENTER" COMMAND... runs a command in it.
# site.test and other.test have the public-looking addresses 44.0.0.1 and 44.0.0.2.
internet() {
    local tls=()
    [[ ! -f $T/server.key ]] || tls=("$T/server.key" "$T/server.pem")
    ENTER=$T/net/enter
    background "$HELPERS/netns" "$T/net" node "$HELPERS/internet.mjs" "$T/net" "${tls[@]}" </dev/null
    eventually test -f "$T/net/ready"
    echo '{"site.test":["44.0.0.1"],"other.test":["44.0.0.2"]}' >"$T/net/zone.json"
}

# Adds names: zone JQ-OBJECT
zone() {
    jq ". + ($1)" "$T/net/zone.json" >"$T/net/zone.new" && mv "$T/net/zone.new" "$T/net/zone.json"
}

# Sets the sites' replies: routes [JQ-OPTION]... JQ-OBJECT
routes() {
    jq -n "$@" >"$T/net/routes.json"
}

# Demands that a jq expression holds for the lists .connections (of addresses), .requests and
# .queries (of names) since the last call.
internet_saw() {
    local seen
    # The server takes connections in order, so once it has answered these it has noted the rest.
    "$ENTER" curl -sk --noproxy '*' 'http://127.0.0.99:{80,8080}/' https://127.0.0.99/ >/dev/null || true
    seen=$(jq -sc 'map(select((.connection // .at) != "127.0.0.99")) | {
        connections: map(.connection // empty),
        requests: map(select(.request)),
        queries: map(select(.type == "A").query)}' "$T/net/seen.jsonl")
    grep -q 127.0.0.99 "$T/net/seen.jsonl" || fail "the server is not listening" || return
    : >"$T/net/seen.jsonl"
    output=$seen holds "$@"
}
