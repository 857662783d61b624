# rts doctor: checks a config and its places, and reports. trials.bash checks by running things.
# shellcheck disable=SC2034,SC2154 # variables shared with rts and its other files

# shellcheck source=scripts/lib/rts/advice.bash
source "$lib/advice.bash"
# shellcheck source=scripts/lib/rts/bot.bash
source "$lib/bot.bash"
# shellcheck source=scripts/lib/rts/docs.bash
source "$lib/docs.bash"
# shellcheck source=scripts/lib/rts/trials.bash
source "$lib/trials.bash"

# Four words for each finding: check, status, message and fix.
findings=()
shown=0 failures=0 failure_code='' untried='' has_precheck=false

# finding CHECK ok|warn|fail|skip MESSAGE [FIX]
finding() {
    findings+=("$1" "$2" "$3" "${4:-}")
    [[ $2 != fail ]] || failures=$((failures + 1)) failure_code=${failure_code:-${code:-bad_config}}
}

# Prints what has been found so far, before a check that may take a while.
flush() {
    given json || ((shown == ${#findings[@]})) ||
        printf '%s\0' "${findings[@]:shown}" | show doctor 'checks[] | lines' -Rs
    shown=${#findings[@]}
}

as_account() {
    local groups=--clear-groups
    if [[ $EUID == 0 ]]; then
        ! id -- "${account%:*}" >/dev/null 2>&1 || groups=--init-groups
        set -- setpriv --reuid "${account%:*}" --regid "${account#*:}" "$groups" "$@"
    fi
    "$@"
}

# Sets $config and, from it, what the other checks need.
check_config() {
    if [[ ! -e $config_path ]]; then
        finding config fail "there is no $config_path" $'Write one:\n  rts init'
        return 1
    elif ! call rts-broker --check; then
        read_failure
        finding config fail "$message" "$(advise_config)"
        return 1
    fi
    config=$(jq -c .config <<<"$result")
    mapfile -d '' -t settings < <(show doctor settings -j <<<"$config")
    account=${settings[0]} driver=${settings[1]} model=${settings[2]} key_kind=${settings[3]}
    quota_count=${settings[4]} audit_log=${settings[5]} places=("${settings[@]:6}")
    [[ -n $model ]] || ! jq -e 'has("precheck")' "$config_path" >/dev/null 2>&1 || has_precheck=true
    finding config ok "$config_path"
    local overrides
    overrides=$(show text '.channels // {} | length | select(. > 0) | count("override")' <<<"$config")
    [[ -z $overrides ]] || finding channels ok "$overrides checked"
}

check_account() {
    if ! as_account test -x "$bin/rts-broker" -a -r "$prefix/libexec/rts/worker-root"; then
        finding account fail "uid ${account%:*} cannot read the programs in $prefix" \
            $'Install them where it can:\n  make install PREFIX=/usr/local'
        return 1
    elif [[ $EUID == 0 && $account == 65534:* ]]; then
        finding account warn "sandboxes run as nobody, so other services that do can read the key and the notes" \
            $'Give rts an account of its own; operations.md says how to move the data to it:\n  useradd --system rts'
    else
        finding account ok "sandboxes run as $account"
    fi
}

# Whether the account could make or write this path. Sets $nearest to the part that exists.
can_write() {
    nearest=$1
    until [[ -e $nearest ]]; do nearest=${nearest%/*} nearest=${nearest:-/}; done
    as_account test -w "$nearest" && [[ $nearest == "$1" || -d $nearest ]]
}

check_permissions() {
    local before=${#findings[@]} place nearest free
    if [[ -f $config_path && -n $(find -L "$config_path" -perm -o+w) ]]; then
        finding permissions fail "anyone can change $config_path, and with it what rts runs" \
            "  chmod go-w $(quoted "$config_path")"
    fi
    for place in "${places[@]}"; do
        if ! can_write "$place"; then
            finding permissions fail "uid ${account%:*} cannot write in $place" \
                "  sudo install -d -m 700 -o ${account%:*} -g ${account#*:} $(quoted "$place")"
        elif free=$(stat -f -c '%a * %S >> 20' -- "$nearest") && ((free < 16)); then
            finding permissions warn "only $((free)) MiB are free for $place" "Make room; a full disk fails every turn."
        fi
    done
    ((${#findings[@]} > before)) || finding permissions ok "the directories are private and can be written"
}

# Looks at where each secret is, and never at what it is.
check_secret() {
    local name=$1 kind=$2 where=$3
    if [[ $kind == env ]]; then
        if [[ $(printenv -- "$where") == *[![:space:]]* ]]; then
            finding key ok "$name is in \$$where"
        else
            finding key fail "$name: \$$where is not set here" \
                "Set it for every process that starts rts. sudo drops it; a key in a file needs no such care."$'\n'"  export $where=..."
        fi
    elif [[ ! -e $where ]] || [[ -f $where && ! -s $where ]]; then
        finding key fail "$name: $where is missing or empty" "Put the key in it, alone, with mode 600 and owner ${account%:*}."
    elif ! as_account test -r "$where"; then
        finding key fail "$name: uid ${account%:*} cannot read $where" \
            "The account must also be able to enter the directories above it."$'\n'"  sudo chown $account $(quoted "$where")"
    elif [[ -n $(find -L "$where" -perm -o+r) ]]; then
        finding key warn "$name: anyone can read $where" "  chmod 600 $(quoted "$where")"
    else
        finding key ok "$name is in $where"
    fi
}

check_secrets() {
    local name kind where
    case $key_kind in
    none) [[ -z $model ]] || finding key ok "none is sent to the model" ;;
    command | host) finding key skip "apiKey comes from a $key_kind" ;;
    esac
    while read -r -d '' name && read -r -d '' kind && IFS= read -r -d '' where; do
        check_secret "$name" "$kind" "$where"
    done < <(show doctor secrets -j <<<"$config")
}

check_egress() {
    local problem fix
    while IFS= read -r -d '' problem && IFS= read -r -d '' fix; do
        finding egress warn "$problem" "$fix"
    done < <(show doctor rules_without_ports -j <<<"$config")
}

# Fails if the database cannot be used, since the state cannot be checked then.
check_store() {
    jq -e .store.postgres <<<"$config" >/dev/null || return 0
    if ! call rts-state store; then
        read_failure
        finding store fail "$message" "cluster.md says what rts needs of the database."
        return 1
    elif [[ $result == *'"warnings":'* ]]; then
        finding store warn "$(show text '.warnings[0] | printable' <<<"$result")" "Change that in the server's settings."
    else
        finding store ok "$(show text '"PostgreSQL \(.server | printable) answers, and has the schema"' <<<"$result")"
    fi
}

check_state() {
    if ! call rts-state check; then
        read_failure
        finding state fail "$message" \
            $'Repair each file, or bring its channel back with rts-state restore --force. This lists them:\n  rts-state check | jq .problems'
    elif [[ $result == *'"warnings":["the routing file '* ]]; then
        finding state warn "$(show text '.warnings[0] | printable' <<<"$result")" \
            $'Turn each public channel on again, or bring back the whole routing with rts-state restore --force:\n  rts-state on CHANNEL'
    elif [[ $result == *'"warnings":'* ]]; then
        finding state warn "$(show text '.warnings[0] | printable' <<<"$result")" \
            $'Look at those files, and remove what you do not need. This lists them:\n  rts-state check | jq .warnings'
    else
        finding state ok "$(show text '"\(.files | count("file")) of \(.channels | count("channel")), none damaged"' <<<"$result")"
    fi
}

check_spending() {
    if ((quota_count)); then
        finding quotas ok "$quota_count in force"
    else
        finding quotas warn "there are none, so guests can spend without limit" \
            $'Before you open a channel to strangers, add to the config, for example:\n  "quotas": [{"per": "principal", "window": "day", "turns": 50}]'
    fi
    if [[ -n $audit_log ]]; then
        finding audit ok "$audit_log"
    else
        finding audit warn "there is no log, so rts usage has nothing to show" 'Set "auditLog" to a file.'
    fi
}

check_service() {
    local socket certificate key problem
    { read -r socket && read -r certificate && read -r key; } < <(
        jq -r '.serve | .socket, .tls.certFile, .tls.keyFile | . // ""' <<<"$config")
    [[ -n $socket ]] || return 0
    # The service refuses an empty request, so this costs no turn.
    result=$(timeout -k 1 10 "$bin/rts-turn" --via "$socket" <<<'{}' 2>/dev/null) || true
    if [[ $result == *'"code":"bad_request"'* ]]; then
        finding service ok "rts-serve answers on $socket"
    else
        message="rts-serve does not answer on $socket"
        [[ $result != *'"code":"system"'* ]] || read_failure
        finding service fail "$message" \
            $'The bot and the clients send it their turns. Start it, or remove "serve" from the config:\n  rts-serve'
    fi
    [[ -n $key ]] || return 0
    if problem=$(as_account sh -c 'exec "$0" --check 4<"$1" 5<"$2"' \
        "$prefix/libexec/rts/rts-serve-tls" "$certificate" "$key" 2>&1); then
        finding service ok "its certificate and key can be used"
    else
        finding service fail "serve.tls: $problem" "Mend the files, and send rts-serve SIGHUP."
    fi
}

run_checks() {
    make_scratch
    check_config && check_account || return 0
    check_permissions
    check_secrets
    check_egress
    [[ $(jq '.model or .pi' <<<"$config") == false ]] || check_spending
    flush
    ! check_store || check_state
    check_docs_pages
    make_trial_place
    check_precheck
    check_pi
    if [[ -n $model ]] && check_sandbox && check_turn && given endpoint; then
        check_endpoints
    elif ! given endpoint && [[ $(jq '.model or .pi' <<<"$config") == true ]]; then
        untried=" The endpoint and its key were not tried; rts doctor --endpoint tries them."
        finding endpoint skip "not tried; --endpoint asks ${model:-the model} for one word"
    fi
    check_mcp
    check_service
    check_bot
}

# AppArmor gives these characters a meaning, even between quotes.
print_profile() {
    local profile special='[][:cntrl:]["\{}*?^@]'
    [[ ! $bin =~ $special ]] || die usage "AppArmor cannot name $bin; install rts elsewhere"
    profile=$(<"$prefix/share/rts/apparmor/rts")
    printf '%s\n' "${profile%%'/usr/{,local/}bin'*}$bin${profile#*'/usr/{,local/}bin'}"
}

doctor_main() {
    if given apparmor; then
        print_profile
        return
    fi
    run_checks
    flush
    local verdict="$failures of the checks failed; each says how to fix it"
    if given json; then
        printf '%s\0' "${findings[@]}" |
            show doctor 'checks | result($code; $verdict)' -Rsac --arg code "$failure_code" --arg verdict "$verdict"
    else
        echo
        ((failures)) || echo "No check failed.$untried"
    fi
    ((failures == 0)) || { warn "$verdict" && exit 2; }
}
