#!/bin/sh
# Runs a precheck, and a turn only if it says to wake: wake-if.sh SCRIPT CHANNEL PROMPT
set -eu

decision=$(rts-precheck --script "$1")
request=$(printf %s "$decision" | jq -c --arg channel "$2" --arg prompt "$3" 'select(.wake)
    | {$channel, speaker: {id: "cron", name: "Schedule"}, text: "\($prompt)\n\n\(.context[:12000])"}')
[ -n "$request" ] || exit 0
reply=$(printf %s "$request" | rts-turn)
printf %s "$reply" | jq -r .text
