#!/usr/bin/env bats
# The npm package, packed and installed in an empty folder, beside the installed programs. Its tests
# are in plugin/, and run under Node and under Bun. Of the host there is only a double.
# shellcheck disable=SC2154 # see common.bash

load helpers/common
load helpers/engines
load helpers/internet
load helpers/mcp

BUN=("$SOURCE"/tests/node_modules/@oven/bun-linux-*/bin/bun)

setup_file() {
    local source=$BATS_FILE_TMPDIR/source
    export APP=$BATS_FILE_TMPDIR/app npm_config_cache=$BATS_FILE_TMPDIR/cache
    export npm_config_offline=true npm_config_audit=false npm_config_update_notifier=false
    mkdir -p "$source/share/plugin" "$APP"
    cp "$SOURCE"/{Makefile,LICENSE} "$source"
    cp -R "$SOURCE"/share/plugin/{*.*,src,examples} "$source/share/plugin"
    ln -s "$SOURCE/share/plugin/node_modules" "$source/share/plugin"
    make -s -C "$source" plugin
    echo '{"private":true}' >"$APP/package.json"
    (cd "$APP" && npm install --loglevel=error "$source"/build/rts-plugin-*.tgz)
}

teardown() {
    engines_stop
    common_teardown
}

setup() {
    common_setup
    mkdir "$T/app"
    cp -R "$APP/node_modules" "$SOURCE"/tests/plugin/*.mjs "$T/app"
    cp -R "$SOURCE/tests/plugin/pi-roundtable" "$T/app/node_modules"
    cd "$T/app" || return
    endpoint
}

# Runs plugin/NAME.test.mjs under both runtimes: suite NAME [WRAPPER]...
suite() {
    local count
    count=$(grep -c '^test(' "$1.test.mjs")
    unset RTS_CONFIG
    export T ACCOUNT MODEL_URL MCP_URL BUN_RUNTIME_TRANSPILER_CACHE_PATH=0 DO_NOT_TRACK=1
    LIMIT=240 expect 0 "${@:2}" node "$1.test.mjs" 2>/dev/null ||
        fail "$(grep -A 25 '^not ok' <<<"$output")" "$stderr"
    [[ $output == *"# pass $count"$'\n'* ]]
    [[ -x ${BUN[0]} ]] || skip "Bun is not installed for this machine"
    LIMIT=240 expect 0 "${@:2}" "${BUN[0]}" test --no-install --timeout 120000 "./$1.test.mjs"
    [[ $stderr == *" $count pass"$'\n'* ]]
}

@test "plugin: the tarball carries a message through admission, keys, tools and a reply" {
    mcp_server sdk
    suite turns
}

# bats test_tags=once
@test "plugin: the claim, the owner's commands and the state fail closed" {
    suite routing
}

# bats test_tags=once
@test "plugin: start-up checks the options, the config and the programs" {
    suite startup
}

# bats test_tags=once
@test "plugin: a 0.8 host is told why its guests are ignored" {
    sed -i 's/0\.9\.0/0.8.3/' node_modules/pi-roundtable/package.json
    suite old-host
}

# bats test_tags=once
@test "plugin: every export of the original works or names its replacement" {
    suite exports
    cp "$SOURCE"/{tests/plugin/types.mts,share/plugin/src/plugin/pi-roundtable.d.ts} .
    expect 0 "$SOURCE/share/plugin/node_modules/.bin/tsc" --noEmit --strict --skipLibCheck --lib es2023 \
        --module nodenext --typeRoots "$SOURCE/share/plugin/node_modules/@types" --types node \
        types.mts pi-roundtable.d.ts
}

# bats test_tags=once
@test "plugin: the delegator keeps its scope and its limits" {
    suite delegator
}

# bats test_tags=once
@test "plugin: replies are split, bounded and defused, and diagnostics scrubbed" {
    suite text
}

@test "plugin: the client works without pi-roundtable, and no child outlives it" {
    rm -r node_modules/pi-roundtable
    suite client
}

# bats test_tags=once
@test "plugin: safeFetch and its companions keep the original's contract" {
    internet
    suite fetch "$ENTER"
}

# bats test_tags=once
@test "plugin: the discord.js example runs" {
    ln -s "$SOURCE"/share/plugin/node_modules/{discord.js,ws} node_modules
    "${BUN[0]}" build --no-bundle node_modules/rts-plugin/examples/discord/bot.ts >bot.mjs
    suite discord
}

# bats test_tags=once
@test "plugin: the precheck runner grants only what is approved" {
    mcp_server sdk
    suite precheck
}

# bats test_tags=root,once
@test "plugin: an image selects Docker, and the original's is refused with advice" {
    engines_start docker
    use_driver docker
    add_programs "$T/old" true
    build_image docker pi-roundtable-sandbox:local "$T/old" 'ENTRYPOINT ["/bin/true"]'
    suite image
}
