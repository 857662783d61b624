# The real Pi worker under rts-session, against messages.mjs. Load helpers/common first; its
# `script` and `model_saw` work as for the sealed model. Each start of Pi costs half a CPU second.
#
#   pi_setup
#   script '{say: "Hi."}'
#   pi_session 0 "$(says ann hello)" '{"op":"stop"}' "$(says bob again)"
#   holds 'map(.text) == ["Hi.", null, "Hi."]'
# shellcheck disable=SC2034,SC2154 # variables shared with bats and the test files

load helpers/messages

# scripts/test installs it where rts-session looks by default, so pi.workerDir need not be set.
PI_WORKER=$RTS_PREFIX/libexec/rts/pi

# Starts the scripted endpoint, and gives the config a pi section with the profile "default". Only
# root can count on a cgroup. Sets $PI_WORKSPACE: pi_setup [MODEL]
pi_setup() {
    messages_endpoint
    configure --arg url "$MESSAGES_URL" --arg model "${1:-claude-sonnet-4-6}" --arg t "$T" '
        .allowHttp = true | .pi = {partyDir: "\($t)/party", profiles: {default: {model: $model}},
            upstream: $url, apiKey: {env: "MODEL_API_KEY"}, limits: {require: "none"}}'
    PI_WORKSPACE=$T/party/${CHANNEL//[^A-Za-z0-9_-]/_}/workspace
}

# Makes a copy of a directory the operator's content, in $T/content: pi_content DIR
pi_content() {
    rm -rf "$T/content"
    cp -R "$1" "$T/content"
    configure --arg dir "$T/content" '.pi.content = $dir'
}

# Writes a file of the channel's workspace from stdin, as a worker would have: pi_store PATH
pi_store() {
    (umask 077 && mkdir -p "$(dirname "$PI_WORKSPACE/$1")" && cat >"$PI_WORKSPACE/$1")
    own "$T/party"
}

# A turn's line. The principal is p-NAME, and TEXT needs no escaping: says NAME TEXT [,"KEY":VALUE]
says() {
    printf '{"op":"turn","speaker":{"id":"%s","name":"%s","principalId":"p-%s"},"text":"%s"%s}' \
        "$1" "${1^}" "$1" "$2" "${3:-}"
}

# Runs one session with these lines. $output is the list of its results, and $T/events.jsonl has its
# events: pi_session STATUS LINE...
pi_session() {
    printf '%s\n' "${@:2}" >"$T/session.jsonl"
    LIMIT=${LIMIT:-240} expect "$1" rts-session --events "$CHANNEL" <"$T/session.jsonl" || {
        grep -v '"event":"text"' <<<"$output" | tail -n 30 | cut -c -600 >&2
        return 1
    }
    jq -c 'select(has("event"))' <<<"$output" >"$T/events.jsonl"
    output=$(jq -sc 'map(select(has("ok")))' <<<"$output")
}

# Demands that a jq expression holds for the list of the last session's events.
events_hold() {
    [[ $(jq -s "$@" "$T/events.jsonl") == true ]] ||
        fail "does not hold for the events: ${*: -1}" "$(tail -n 30 "$T/events.jsonl" | cut -c -600)"
}
