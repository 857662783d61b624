# A sandboxed `true`, against bare bubblewrap and against npm's @anthropic-ai/sandbox-runtime.
# shellcheck disable=SC2154 # see scripts/lib/bench.bash

echo '{"command":"true"}' >"$work/true.json"
as_account mkdir "$work/project" "$work/srt-home"
shell="rts-exec --root $work/project --run-root $work/run --approve"
# Started as root, this first run also makes the account's cgroups.
[[ $EUID != 0 ]] || $shell --user 65534:65534 <"$work/true.json" >/dev/null

wrapper="rts-exec --root $work/project --run-root $work/run"
measure exec-bwrap "$bare_bwrap" exec "$shell <$work/true.json" \
    wrapped "$wrapper -- true" wrapped-proxy "$wrapper --allow-host site.test -- true"
check_all exec '. == {ok: true, exitCode: 0, stdout: "", stderr: ""}'
report_ratio "a sandboxed true / bare bwrap" exec exec-bwrap '<=' 2.5
report_ratio "rts-exec -- true / bare bwrap" wrapped exec-bwrap '<=' 3
report_ratio "the same with --allow-host / bare bwrap" wrapped-proxy exec-bwrap '<=' 5

# The proxy starts at the first connection, so this command makes one. It is refused, and goes nowhere.
cat >"$work/project/connect" <<'BASH'
exec 3<>/dev/tcp/127.0.0.1/3128
printf 'CONNECT other.test:443 HTTP/1.1\r\nHost: other.test\r\n\r\n' >&3
read -r answer <&3 && [[ $answer == *403* ]]
BASH
chmod a+r "$work/project/connect"
measure connected-bwrap "$bare_bwrap" connected "$wrapper --allow-host site.test -- bash connect"
remark "bash that gets the proxy's first answer / bare bwrap" "$(median connected) / $(median connected-bwrap)" x \
    "$(printf '%.1f ms / %.1f ms' "$(median connected)" "$(median connected-bwrap)")"

# It is installed for this run alone. Being slow, it gets a tenth of the runs, and so do we.
npm install --prefix "$work/srt" --ignore-scripts --no-audit --no-fund --loglevel=error \
    @anthropic-ai/sandbox-runtime@0.0.84 >/dev/null
chmod -R a+rX "$work/srt"
RUNS=$((RUNS / 10 > ROUNDS ? RUNS / 10 : ROUNDS)) RUNNER="as_account env -C $work/project HOME=$work/srt-home" \
    measure srt "$work/srt/node_modules/.bin/srt true" exec-beside-srt "$shell <$work/true.json" \
    wrapped-beside-srt "$wrapper --allow-host site.test -- true"
check_all exec-beside-srt '.exitCode == 0'
report_ratio "srt true / a sandboxed true" srt exec-beside-srt '>=' 25
remark "srt true / rts-exec --allow-host -- true" "$(median srt) / $(median wrapped-beside-srt)" x \
    "$(printf '%.1f ms / %.1f ms' "$(median srt)" "$(median wrapped-beside-srt)")"
