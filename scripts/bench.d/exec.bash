# A sandboxed `true`, against bare bubblewrap and against npm's @anthropic-ai/sandbox-runtime.
# shellcheck disable=SC2154 # see scripts/lib/bench.bash

echo '{"command":"true"}' >"$work/true.json"
as_account mkdir "$work/project" "$work/srt-home"
shell="rts-exec --root $work/project --run-root $work/run --approve"
# Started as root, this first run also makes the account's cgroups.
[[ $EUID != 0 ]] || $shell --user 65534:65534 <"$work/true.json" >/dev/null

measure exec-bwrap "$bare_bwrap" exec "$shell <$work/true.json"
check_all exec '. == {ok: true, exitCode: 0, stdout: "", stderr: ""}'
report_ratio "a sandboxed true / bare bwrap" exec exec-bwrap '<=' 2.5

# It is installed for this run alone. Being slow, it gets a tenth of the runs, and so do we.
npm install --prefix "$work/srt" --ignore-scripts --no-audit --no-fund --loglevel=error \
    @anthropic-ai/sandbox-runtime@0.0.84 >/dev/null
chmod -R a+rX "$work/srt"
RUNS=$((RUNS / 10 > ROUNDS ? RUNS / 10 : ROUNDS)) RUNNER="as_account env -C $work/project HOME=$work/srt-home" \
    measure srt "$work/srt/node_modules/.bin/srt true" exec-beside-srt "$shell <$work/true.json"
check_all exec-beside-srt '.exitCode == 0'
report_ratio "srt true / a sandboxed true" srt exec-beside-srt '>=' 25
