# Runs the tests of `rts bot`, which are in tests/bot. Load it after common.bash.
# shellcheck disable=SC2154 # see common.bash

# Runs bot/NAME.test.mjs, with the scripted model: bot_suite NAME [WRAPPER]...
bot_suite() {
    local file=$SOURCE/tests/bot/$1.test.mjs
    [[ -n ${MODEL_URL:-} ]] || endpoint
    export T ACCOUNT MODEL_URL
    # In CI these run first, beside every compiler, and so take several times as long.
    LIMIT=900 expect 0 "${@:2}" node --test-reporter=tap "$file" 2>/dev/null ||
        fail "$(grep -A 40 '^ *not ok' <<<"$output" | cut -c -2000)" "$stderr"
    [[ $output == *"# pass $(grep -c '^test(' "$file")"$'\n'* ]]
}
