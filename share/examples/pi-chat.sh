#!/usr/bin/env bash
# Drives rts-session from a shell: each line of stdin is a message, and /fresh starts afresh. The
# reply is shown as it is written, and its files are saved in DIR.
#
#   pi-chat.sh CHANNEL [DIR]
set -euo pipefail -o noclobber
channel=${1:?usage: pi-chat.sh CHANNEL [DIR]} dir=${2:-.}

requests() {
    jq -Rc --unbuffered --arg me "${USER:-me}" '
        if . == "/fresh" then {op: "fresh"}
        else select(. != "") | {op: "turn", speaker: {id: $me, name: $me}, text: .} end'
}

# A stranger may steer the model, so its text cannot move the cursor, and its file names are plain.
actions() {
    jq -nr --unbuffered '
        def say: "say - " + (gsub("(?![\\n\\t])\\p{Cc}"; "") | @base64);
        foreach inputs as $line ({};
            if $line.event == "text" then {written: (.written + $line.text)}
            elif $line | has("ok") then {shown: .written}
            else . end;
            (.shown // "") as $shown | $line
            | if .event == "text" then .text | say
              elif .event == "log" and .level != "info" then "[\(.message)]\n" | say
              elif .ok and .text then
                  (.text as $reply | if $shown | contains($reply) then "\n" else "\($reply)\n" end | say),
                  (.turnId as $turn | .files | keys[] as $i | .[$i]
                      | "save \($turn)-\($i)-\(.name[-80:] | gsub("[^A-Za-z0-9.]"; "_")) \(.data)")
              else empty end)'
}

requests | rts-session --events "$channel" | actions | while read -r action name data; do
    if [[ $action == say ]]; then
        base64 -d <<<"$data"
    else
        base64 -d <<<"$data" >"$dir/$name"
        echo "[saved $dir/$name]"
    fi
done
