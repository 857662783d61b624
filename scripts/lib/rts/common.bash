# What the commands of rts share. Nothing that a guest, a model or a server wrote is evaluated, and
# it reaches the terminal only through `printable` in text.jq, or as JSON in ASCII.
# shellcheck disable=SC2034,SC2154 # variables shared with rts and its other files

# The options that were given, by name. A flag's value is 1.
declare -A opt=()

# Commands, for eval, to run at exit.
at_exit=()
trap 'for step in "${at_exit[@]}"; do eval "$step" || true; done' EXIT

given() {
    [[ -n ${opt[$1]:-} ]]
}

warn() {
    printf 'rts: %s\n' "${1//[[:cntrl:]]/ }" >&2
}

# Prints a failure as the programs do: failure CODE MESSAGE
failure() {
    jq -nac --arg code "$1" --arg message "$2" \
        '{ok: false, error: {code: $code, message: $message, retryable: false}}'
}

# Fails as rts(7) says: die CODE MESSAGE
die() {
    ! given json || failure "$1" "$2"
    warn "$2"
    case $1 in
    usage | bad_config | bad_state | sandbox_unavailable | cleanup_failed | system) exit 2 ;;
    *) exit 1 ;;
    esac
}

is_utf8() {
    [[ ${LC_ALL:-${LC_CTYPE:-${LANG:-}}} == *[Uu][Tt][Ff]?(-)8* ]]
}

colour=false
[[ ! -t 1 || -n ${NO_COLOR:-} || ${TERM:-dumb} == dumb ]] || colour=true

# jq, with text.jq and a module of the command's: show MODULE FILTER [JQ-OPTION]...
show() {
    local size columns=${COLUMNS:-} utf8=false definitions
    # Not jq's own `include`: 1.8 crashes when one module's functions call another's.
    definitions=$(<"$lib/text.jq")
    [[ $1 == text ]] || definitions+=$'\n'$(<"$lib/$1.jq")
    if [[ -t 1 ]] && size=$(stty size 2>/dev/null </dev/tty); then
        columns=${size#* }
    fi
    [[ $columns =~ ^[1-9][0-9]{1,3}$ ]] || columns=0
    ! is_utf8 || utf8=true
    RTS_COLOUR=$colour RTS_COLUMNS=$columns RTS_UTF8=$utf8 \
        jq -r "${@:3}" "$definitions $2"
}

# Sets $config_path to the file that the programs will read.
find_config() {
    local base=${XDG_CONFIG_HOME:-}
    [[ $base == /* ]] || base=~/.config
    config_path=${opt[config]:-${RTS_CONFIG:-$base/rts/config.json}}
    config_options=(--config "$config_path")
    ! given user || config_options+=(--user "${opt[user]}")
}

# Runs one of the programs on the config, and sets $result to what it printed. Its stderr only
# repeats that, unless it did not get as far as printing.
call() {
    local status=0
    result=$("$bin/$1" "${config_options[@]}" "${@:2}" 2>/dev/null) || status=$?
    [[ $result == '{'* ]] || result=$(no_result "$1")
    return "$status"
}

no_result() {
    printf '{"ok":false,"error":{"code":"system","message":"%s","retryable":false}}' \
        "$1 ended without a result; run $1 --version to see whether it can start"
}

# Sets $code, $status_code and $message from the failure in $result.
read_failure() {
    {
        read -r code
        read -r status_code
        read -r message
    } < <(show text '.error | .code, .status // "", (.message | printable)' <<<"$result")
}

# Sets $config to the config with its defaults, or fails.
load_config() {
    [[ -e $config_path ]] || die bad_config "there is no $config_path; write one with rts init"
    if ! call rts-broker --check; then
        read_failure
        die "$code" "$message"
    fi
    config=$(jq -c .config <<<"$result")
}

# Sets $scratch to a private directory that goes at exit.
make_scratch() {
    scratch=$(mktemp -d 2>/dev/null) || die system "cannot make a directory in ${TMPDIR:-/tmp}"
    at_exit+=('rm -rf "$scratch"')
}

# A word as it would be typed into a shell.
quoted() {
    printf %q "$1"
}

is_time_zone() {
    [[ $1 == UTC ]] ||
        [[ $1 =~ ^[A-Z][A-Za-z0-9_+/-]*$ && -f ${TZDIR:-/usr/share/zoneinfo}/$1 ]]
}
