# The checks of rts doctor that use the installation: sandboxes, turns, tools and servers. They keep
# their state in a scratch directory.
# shellcheck disable=SC2034,SC2154 # variables shared with rts and its other files

make_trial_place() {
    # In /tmp, since the account may not be able to enter root's TMPDIR.
    trial_place=$(as_account mktemp -d /tmp/rts-doctor.XXXXXX)
    at_exit+=('as_account rm -rf "$trial_place"')
}

check_sandbox() {
    if ! call rts-sandbox --check </dev/null; then
        read_failure
        finding sandbox fail "$message" "$(advise_sandbox "$driver" "$message")"
        return 1
    fi
    finding sandbox ok "$driver starts the worker"
    if [[ $result == *'"limits":"cgroup"'* ]]; then
        finding limits ok "a cgroup bounds each sandbox's memory, CPU and processes"
    else
        finding limits warn "rlimits only: enough for the bundled worker, but not for a guest's shell or Pi" \
            "$(advise_cgroup "$driver")"
    fi
}

# Runs a turn on the config less its tools, caps, log and places, which FILTER may put back from
# $config: trial_turn TEXT FILTER [JQ-OPTION]...
trial_turn() {
    local config_options=(--config "$scratch/config.json")
    show doctor ". as \$config | for_trial(\$place) | $2" --arg place "$trial_place" "${@:3}" \
        <<<"$config" >"$scratch/config.json"
    call rts-turn <<<"$(jq -nc --arg text "$1" \
        '{channel: "doctor:check", speaker: {id: "doctor", name: "Doctor"}, reset: true, $text}')"
}

# Has the stand-in call each kind of tool that guests have, as a model would.
check_guest_tools() {
    local key trouble
    for key in $(jq -r 'keys_unsorted[] | select(IN("docs", "files", "shell"))' <<<"$config"); do
        flush
        trial_turn "$(show doctor 'guest_request($key)' --arg key "$key" <<<"$config")" \
            'with_standin($standin.url) | with_guest_tool($config; $key)' \
            --argjson standin "$listening" --arg key "$key" || true
        trouble=$(show doctor 'guest_trouble($key)' --arg key "$key" <<<"$result")
        if [[ -n $trouble ]]; then
            finding "$key" fail "$trouble" "$(advise_guest_tool "$key" "$trouble")"
        elif [[ $key == shell ]]; then
            finding shell ok "a guest's command ran in its sandbox"
        else
            finding "$key" ok "a guest's tool listed a folder"
        fi
    done
}

# Prints a fix if $message says that a system call was refused, and fails otherwise.
advise_filter() {
    [[ $message == "the seccomp filter of "* ]] &&
        echo "A library of this system needs a call that rts does not allow yet. Please report this message. In the source, the call goes in libcommon/confine/compiler/policies.c."
}

check_turn() {
    local listening
    read -r listening < <(exec "$bin/rts-standin" </dev/null 2>/dev/null) || listening=
    standin=$!
    at_exit+=('kill "$standin" 2>/dev/null')
    if [[ $listening != '{"ok":true'* ]]; then
        finding turn skip "rts-standin cannot listen on loopback"
    elif trial_turn Hello 'with_standin($standin.url)' --argjson standin "$listening"; then
        finding turn ok "a message went through a sandbox and a broker to rts-standin, and was saved"
        check_guest_tools
    else
        read_failure
        finding turn fail "$message" "$(advise_filter || echo "Try without \"workerRoot\", \"image\", \"entrypoint\" and \"limits\"; if it fails still, install rts again.")"
        return 1
    fi
}

# Prints a fix if the endpoint refused the request and has other models than ours, and fails
# otherwise. Endpoints have no common way to say that a model is unknown.
advise_model() {
    local config_options=(--config "$scratch/config.json")
    [[ $code == upstream && $status_code != @(''|401|402|429) ]] && call rts-broker --list-models </dev/null &&
        show doctor 'other_models($model; $place)' -e --arg model "$model" --arg place "$place" <<<"$result"
}

# Each is tried alone, so that a fallback cannot hide the failure of the model before it.
check_endpoints() {
    local place model api keys
    while IFS= read -r -d '' place && read -r -d '' model && read -r -d '' api && read -r -d '' keys; do
        flush
        if [[ $(jq '.apiKey.host or .proxyAuth.host' <<<"$keys") == true ]]; then
            finding endpoint skip "${place}only your bot has the key"
        elif trial_turn "Answer with the one word OK." 'with_model($keys)' --argjson keys "$keys"; then
            finding endpoint ok "$place$model answered"
        else
            read_failure
            finding endpoint fail "$place$message" "$(advise_model || advise_endpoint "$api")"
        fi
    done < <(show doctor 'endpoints | .place, (.keys | .model, .modelApi, .) | nul_ended' -j <<<"$config")
}

# check_mcp_server NAME LABEL SEVERITY [--channel KEY]
check_mcp_server() {
    local name=$1 label=$2 severity=$3 options=("${@:4}") flags missing
    flags=$name${4:+ $4 $(quoted "$5")}
    if ! call rts-broker --list-tools "$name" "${options[@]}" </dev/null; then
        read_failure
        finding mcp "$severity" "$label: $message" \
            $'Check that server\'s "url" and "apiKey", or its "command" and "mounts". This tries it again:\n'"  rts-broker --list-tools $flags"
        return
    fi
    missing=$(show text '.missing // [] | join(", ") | printable' <<<"$result")
    if [[ -n $missing ]]; then
        finding mcp fail "$label has no tool called $missing" \
            $'Name one of its own tools, or set "remoteName" to one:\n'"  rts-broker --list-tools $flags"
    fi
    if [[ $(jq 'has("changed")' <<<"$result") == true ]]; then
        finding mcp warn "$label has changed what it says of its tools; the model is still told what was pinned" \
            "$(show doctor 'tool_changes($flags)' --arg flags "$flags" <<<"$result")"
    elif [[ -z $missing ]]; then
        finding mcp ok "$label has the tools that the config names"
    fi
}

# Without --endpoint, a server with a URL is asked only if its tools are pinned, and may be down.
check_mcp() {
    local name channel kind label severity
    while IFS= read -r -d '' name && IFS= read -r -d '' channel && read -r -d '' kind; do
        flush
        label=${channel:+channels: $channel: }$name severity=fail
        given endpoint || [[ $kind == command ]] || severity=warn
        if [[ $kind == unused ]]; then
            finding mcp warn "$label is never called, because its \"tools\" names none" \
                $'Name some of those that this prints:\n'"  rts-broker --list-tools $name${channel:+ --channel $(quoted "$channel")}"
        elif [[ $kind == host ]]; then
            finding mcp skip "$label: only your bot has the key"
        elif given endpoint || [[ $kind != other ]]; then
            check_mcp_server "$name" "$label" "$severity" ${channel:+--channel "$channel"}
        fi
    done < <(show doctor 'servers | nul_ended' -j <<<"$config")
}

# Prints a fix if $message says that a section's sandbox needs a cgroup, and fails otherwise.
advise_limits() {
    [[ $message == *"a cgroup is required"* ]] || return 1
    advise_cgroup "$driver"
    echo "Or let it run with no bound on its total memory: put \"limits\": {\"require\": \"none\"} in \"$1\"."
}

check_precheck() {
    local config_options=(--config "$scratch/precheck.json")
    $has_precheck || [[ $(show doctor uses_prechecks <<<"$config") == true ]] || return 0
    flush
    show doctor 'for_trial($place) | del(.precheck.servers)' --arg place "$trial_place" <<<"$config" >"$scratch/precheck.json"
    if call rts-precheck <<<'{"script":"export default () => ({ wake: false });"}' && [[ $result == *'"wake":false'* ]]; then
        finding precheck ok "a script ran in its sandbox"
    else
        message=$(show text '(.error // .failure).message | printable' <<<"$result")
        finding precheck fail "$message" "$(advise_limits precheck ||
            echo "Check \"runtime\", \"image\" and \"limits\" in \"precheck\"; precheck.md says what each runtime needs.")"
    fi
}

# Gives a trial session one request. Sets $result to its result, and $said to its worker's last line.
trial_session() {
    local config_options=(--config "$scratch/pi.json") status=0
    show doctor 'pi_for_trial($place)' --arg place "$trial_place" <<<"$config" >"$scratch/pi.json"
    call rts-session --events --profile "$1" doctor:check <<<"$2" || status=$?
    said=$(show doctor last_words -s <<<"$result")
    result=$(jq -c 'select(has("ok"))' <<<"$result")
    return "$status"
}

check_pi_endpoint() {
    if [[ $(jq '.pi | .apiKey.host or .oauthToken.host' <<<"$config") == true ]]; then
        finding pi skip "$1: only your bot has the key"
    elif trial_session "$1" '{"op":"turn","speaker":{"id":"doctor","name":"Doctor"},"text":"Answer with the one word OK."}'; then
        finding pi ok "$1: its model answered"
    else
        read_failure
        finding pi fail "$1: $message" "Check that profile's \"model\", and the \"upstream\" and key of \"pi\"."
    fi
}

# A session warns once, of the keys that Pi does not use, and they are the same for every profile.
report_pi_warnings() {
    local warning
    while read -r warning; do
        [[ ${findings[*]} == *"$warning"* ]] ||
            finding pi warn "$warning" "Remove that key, unless this config also runs sealed turns."
    done < <(show text '.warnings[]? | select(startswith("Pi does not use")) | printable' <<<"$result")
}

check_pi() {
    local profile said
    while read -r profile; do
        flush
        if ! trial_session "$profile" '{"op":"start"}'; then
            read_failure
            finding pi fail "$profile: $message${said:+: $said}" "$(advise_limits pi || advise_pi)"
            continue
        elif [[ $result == *'"limits":"cgroup"'* ]]; then
            finding pi ok "$profile: $driver starts the worker, in a cgroup"
        else
            finding pi ok "$profile: $driver starts the worker"
            finding pi warn "$profile: without a cgroup, nothing bounds its memory or CPU" "$(advise_cgroup "$driver")"
        fi
        report_pi_warnings
        ! given endpoint || check_pi_endpoint "$profile"
    done < <(jq -r '.pi.profiles // {} | keys_unsorted[]' <<<"$config")
}
