# The scripted Messages endpoint. Load helpers/common first: its `script`, `model_saw` and
# `model_was_called` work on this one too, with the replies that messages.mjs describes.
# shellcheck disable=SC2034 # variables shared with the test files

# Starts it, and sets $MESSAGES_URL, for the config's pi.upstream.
messages_endpoint() {
    mkdir -p "$T/model"
    rm -f "$T/model/url"
    : >"$T/model/requests.jsonl"
    background node "$HELPERS/messages.mjs" "$T/model" </dev/null
    eventually test -f "$T/model/url"
    MESSAGES_URL=$(<"$T/model/url")
}
