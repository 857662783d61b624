# A precheck, with a broker for its grant, against the same runtime running the same module bare.
# shellcheck disable=SC2154 # see scripts/lib/bench.bash

echo 'export default () => ({ wake: false });' >"$work/quiet.mjs"
for runtime in node bun; do
    path=$(command -v "$runtime") || { echo "$runtime is not on PATH, so it is not measured" && continue; }
    jq --arg runtime "$path" '.precheck = {$runtime,
        servers: [{name: "unused", url: "http://127.0.0.1:1/", tools: ["unused"]}]}' \
        "$RTS_CONFIG" >"$work/$runtime.json"
    precheck=(rts-precheck --config "$work/$runtime.json" --script "$work/quiet.mjs")
    limits=$("${precheck[@]}" | jq -er .sandbox.limits) || continue

    # Variables that the sandbox lacks would slow the bare runtime alone.
    RUNNER="as_account env -i PATH=$PATH" \
        measure "$runtime" "$path $work/quiet.mjs" "precheck-$runtime" "${precheck[*]}"
    check_all "precheck-$runtime" ".wake == false and .sandbox.limits == \"$limits\""
    ours=$(median "precheck-$runtime") bare=$(median "$runtime")
    report "a precheck ($limits) - bare $runtime" "$ours - $bare" ms '<=' 30 \
        "$(printf '%.1f ms - %.1f ms' "$ours" "$bare")"
done
