# rts usage: sums up audit logs. Lines stream through usage.jq, which checks them, and usage.awk,
# which adds them up, so memory grows with the number of guests and not with the logs.
# shellcheck disable=SC2154 # variables shared with rts and its other files

# Turns the option's value into YYYY-MM-DD.
settle_day() {
    local day=${opt[$1]:-} back
    case $day in
    '') return ;;
    today) day=1d ;;
    yesterday) day=2d ;;
    esac
    if [[ $day =~ ^([1-9][0-9]{0,3})d$ ]]; then
        back=$((BASH_REMATCH[1] - 1))
        day=$(date -ud "$(TZ=$zone date +%F) $back days ago" +%F)
    fi
    if [[ ! $day =~ ^[0-9]{4}-[0-9]{2}-[0-9]{2}$ ]] || ! date -ud "$day" >/dev/null 2>&1; then
        die usage "--$1 takes a day such as 2026-12-01, today, yesterday or 7d"
    fi
    opt[$1]=$day
}

# The config's log, and what logrotate has made of it.
find_logs() {
    local log file
    log=$(jq -r '.auditLog // empty' <<<"$config")
    [[ -n $log ]] || die bad_config "$config_path has no \"auditLog\"; set it, or name a log"
    [[ ! -d ${log%/*} || -r ${log%/*} ]] || die system "cannot read ${log%/*}"
    for file in "$log"[.-][0-9]* "$log"; do
        [[ ! -f $file ]] || files+=("$file")
    done
}

# Each file once, however often it is named.
check_logs() {
    local file other kept=()
    for file in "${files[@]}"; do
        if [[ $file != - ]]; then
            [[ -e $file ]] || die not_found "there is no $file"
            [[ -r $file && ! -d $file ]] || die usage "$file is not a file that you can read"
        fi
        for other in "${kept[@]}"; do
            [[ ! $file -ef $other ]] || continue 2
        done
        kept+=("$file")
    done
    files=("${kept[@]}")
}

# A file that ends early is still counted as far as it goes.
unpack_logs() {
    local file tool
    for file in "${files[@]}"; do
        case $file in
        *.zst) tool=zstd ;;
        *.xz) tool=xz ;;
        *.bz2) tool=bzip2 ;;
        *) tool=gzip ;; # with -f, it passes anything else through
        esac
        if [[ $file == - ]]; then "$tool" -cdf; else "$tool" -cdf <"$file"; fi 2>/dev/null ||
            printf '%s\n' "$tool could not read all of $file" >>"$scratch/warnings"
        echo
    done
}

# A crash, or rotation by truncating, can leave any number of NULs. No real line is near the cut.
sum_up() {
    unpack_logs | tr -d '\0' | tr '\r\t' '\n ' | cut -b -65536 |
        TZ=$zone show usage 'facts($since; $until; $channel; $guest)' -Rn \
            --arg since "${opt[since]:-}" --arg until "${opt[until]:-}" \
            --arg channel "${opt[channel]:-}" --arg guest "${opt[guest]:-}" |
        LC_ALL=C awk -f "$lib/usage.awk" >"$scratch/sums"
}

# Runs a step, and turns whatever its programs or bash say of a failure into one line.
or_die() {
    local status=0 cause=
    "$@" 2>"$scratch/errors" || status=$?
    ((status != 0)) || return 0
    ((status != 128 + 13)) || exit "$status" # SIGPIPE: the reader has seen enough
    if ((status > 128)); then
        cause="a program was ended by SIG$(kill -l "$status"), perhaps for want of memory or CPU time"
        cause+="; name fewer logs, or try --since"
    else
        read -r -n 200 cause <"$scratch/errors" || true
    fi
    die system "could not sum up the logs${cause:+: $cause}"
}

usage_main() {
    local top=${opt[top]:-10} by=${opt[by]:-} filter=tables format=()
    [[ $top =~ ^(0|[1-9][0-9]{0,8})$ ]] || die usage "--top takes a whole number"
    [[ $by =~ ^(guest|channel|day|rule)?$ ]] || die usage "--by takes guest, channel, day or rule"

    files=("$@") zone=${opt[time-zone]:-}
    if (($# == 0)); then
        load_config
        find_logs
        zone=${zone:-$(jq -r .timeZone <<<"$config")}
    elif [[ -z $zone ]] && call rts-broker --check; then
        zone=$(jq -r .config.timeZone <<<"$result")
    fi
    zone=${zone:-UTC}
    is_time_zone "$zone" || die usage "--time-zone takes a name such as Europe/Oslo"
    settle_day since
    settle_day until
    check_logs

    make_scratch
    touch "$scratch/warnings"
    or_die sum_up
    if given json; then
        filter=. format=(-ac) top=${opt[top]:-0}
    fi
    or_die show usage "summary(\$zone; \$warnings; \$files) | narrow(\$by; \$top) | finish | $filter" \
        -s "${format[@]}" --arg zone "$zone" --arg by "$by" --argjson top "$top" \
        --rawfile warnings "$scratch/warnings" --argjson files "${#files[@]}" <"$scratch/sums"
}
