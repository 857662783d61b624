# rts bot: starts the program that `make bot` builds from share/bot.
# shellcheck disable=SC2034,SC2154 # variables shared with rts and its other files

# Sets $bot_command, or else $message to why the bot cannot run here.
find_bot() {
    local main=$prefix/libexec/rts/bot/main.mjs node version
    message="the bot is not built; run make bot in the source, and then make install again"
    [[ -f $main ]] || return 1
    message="the bot needs Node 20.6 or later on PATH"
    node=$(type -P node) || return 1
    version=$(env -i PATH="$PATH" HOME="${HOME:-}" "$node" --version)
    message+=", and $node is $version"
    printf '%s\n' v20.6 "$version" | sort -CV || return 1
    # Left to itself, V8 lets garbage take 60 MiB or more before it collects any.
    bot_command=("$node" --optimize-for-size "$main" --bin-dir "$bin" "${config_options[@]}")
}

bot_main() {
    opt[json]=1
    [[ -e $config_path ]] || die bad_config "there is no $config_path; write one with rts init"
    find_bot || die system "$message"
    exec "${bot_command[@]}"
}

# For rts doctor, which has set $config.
check_bot() {
    local status line fix="bot-networks.md says what each network needs."
    [[ $(jq 'has("bot")' <<<"$config") == true ]] || return 0
    if ! find_bot; then
        finding bot fail "$message"
        return
    fi
    [[ $(jq '.bot.owners == []' <<<"$config") == false ]] ||
        finding bot warn "it has no owner, so nobody can give it orders in a chat" \
            'Say !help to the bot in a channel that is on, and add its name for you to "owners".'
    if ! given endpoint; then
        finding bot skip "not tried; --endpoint logs in to each network"
        return
    fi
    flush
    result=$("${bot_command[@]}" --try 2>/dev/null) || [[ $result == '{'* ]] || result=$(no_result node)
    while read -r status line; do
        if [[ $status == ok ]]; then finding bot ok "$line"; else finding bot fail "$line" "$fix"; fi
    done < <(show text '(.error // empty | "fail \(.message)"), (.trials[]? |
        if .problems == [] then "ok \(.network): logged in as \(.name)"
        else "fail \(.network): \(.problems[])" end) | printable' <<<"$result")
}
