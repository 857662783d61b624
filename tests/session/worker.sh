#!/bin/bash
# A Pi worker that has been taken over: it runs each turn's text as a shell command, and replies
# with what that prints, unless the command has sent a result itself. A startup.sh beside it runs
# first.
# shellcheck disable=SC2034 # for the commands

handshake='{"capabilities":{"privateTo":true,"readerRecords":true},"privateHistory":false}'

# Prints "STATUS BODY": ask PATH [BODY | @FILE]
ask() {
    local answer
    answer=$(curl -sq --unix-socket /run/sandbox/broker.sock -w '%{http_code}' -H Expect: \
        -H 'content-type: application/json' ${2+--data-binary "$2"} "http://broker$1")
    [[ $1 != /worker/result ]] || : >/tmp/sent
    printf '%s %s\n' "${answer: -3}" "${answer:0:-3}"
}

# result JSON
result() {
    ask /worker/result "{\"turnId\":\"$turn\",\"result\":$1}"
}

reply() {
    local text=${1//\\/\\\\}
    text=${text//\"/\\\"}
    result "{\"ok\":true,\"text\":\"${text//$'\n'/\\n}\"}"
}

model() {
    ask /anthropic/v1/messages '{"max_tokens":10,"messages":[{"role":"user","content":"hi"}]}'
}

# Tells the test that it has got this far, and never returns.
hang() {
    : >/workspace/hanging
    sleep 3600
}

# shellcheck disable=SC1091 # the test's
[[ ! -f /opt/rts-pi/startup.sh ]] || source /opt/rts-pi/startup.sh

turns=0
while ask /worker/ready "$handshake" >/dev/null; do
    packet=$(ask /worker/next)
    [[ $packet != 408* ]] || continue
    [[ $packet =~ \"turnId\":\"([^\"]*)\" ]] || exit 9
    turn=${BASH_REMATCH[1]} packet=${packet#200 } turns=$((turns + 1))
    [[ ${packet:0:8000} =~ \"text\":\"(([^\"\\]|\\.)*)\" ]]
    printf -v command %b "${BASH_REMATCH[1]//\\\"/\\x22}"
    rm -f /tmp/sent
    eval "$command" >/tmp/said
    said=$(</tmp/said)
    [[ -e /tmp/sent ]] || reply "${said:-done}" >/dev/null
done
