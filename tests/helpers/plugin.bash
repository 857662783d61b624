# The npm package, packed and installed in an empty folder. Load it after common.bash.
# shellcheck disable=SC2034,SC2154 # variables shared with the test files

BUN=("$SOURCE"/tests/node_modules/@oven/bun-linux-*/bin/bun)
PI_PACKAGES=$SOURCE/worker/pi/node_modules/@earendil-works

# For setup_file.
plugin_install() {
    local source=$BATS_FILE_TMPDIR/source
    export APP=$BATS_FILE_TMPDIR/app npm_config_cache=$BATS_FILE_TMPDIR/cache
    export npm_config_offline=true npm_config_audit=false npm_config_update_notifier=false
    mkdir -p "$source/share/plugin" "$APP"
    cp "$SOURCE/Makefile" "$source"
    cp -R "$SOURCE"/share/plugin/{*.*,LICENSE,src} "$source/share/plugin"
    ln -s "$SOURCE/share/plugin/node_modules" "$source/share/plugin"
    make -s -C "$source" plugin
    echo '{"private":true}' >"$APP/package.json"
    (cd "$APP" && npm install --loglevel=error "$source"/build/rts-plugin-*.tgz)
}

# For setup: enters a project that has the package, the host's double and the tests.
plugin_setup() {
    common_setup
    mkdir "$T/app"
    cp -R "$APP/node_modules" "$SOURCE"/tests/plugin/*.mjs "$T/app"
    cp -R "$SOURCE/tests/plugin/pi-roundtable" "$T/app/node_modules"
    cd "$T/app" || return
}

suite_environment() {
    unset RTS_CONFIG
    export T HELPERS ACCOUNT MODEL_URL MCP_URL BUN_RUNTIME_TRANSPILER_CACHE_PATH=0 DO_NOT_TRACK=1
}

# Runs plugin/NAME.test.mjs under Node: node_suite NAME [WRAPPER]...
node_suite() {
    suite_environment
    LIMIT=240 expect 0 "${@:2}" node --test-reporter=tap "$1.test.mjs" 2>/dev/null ||
        fail "$(grep -A 25 '^not ok' <<<"$output")" "$stderr"
    [[ $output == *"# pass $(grep -c '^test(' "$1.test.mjs")"$'\n'* ]]
}

bun_suite() {
    suite_environment
    [[ -x ${BUN[0]} ]] || skip "Bun is not installed for this machine"
    LIMIT=240 expect 0 "${@:2}" "${BUN[0]}" test --no-install --timeout 120000 "./$1.test.mjs"
    [[ $stderr == *" $(grep -c '^test(' "$1.test.mjs") pass"$'\n'* ]]
}

suite() {
    node_suite "$@"
    bun_suite "$@"
}
