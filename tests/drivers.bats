#!/usr/bin/env bats
# One suite for every driver, against real engines, and then what only containers have.
# shellcheck disable=SC2016,SC2154 # scripts for the sandbox's shell; variables of bats

load helpers/common
load helpers/engines

setup_file() { engines_start docker podman podman-rootless; }
teardown_file() { engines_stop; }

a_turn_runs() {
    use_driver "$1"
    endpoint
    turn 0
    holds --arg driver "${1%-*}" '.text == "Hello there." and .sandbox.driver == $driver'
    [[ $1 == bwrap ]] || no_containers
}

@test "drivers: a turn runs under bwrap" { a_turn_runs bwrap; }
# bats test_tags=root
@test "drivers: a turn runs under docker" { a_turn_runs docker; }
# bats test_tags=root,once
@test "drivers: a turn runs under podman" { a_turn_runs podman; }
# bats test_tags=root,once
@test "drivers: a turn runs under rootless podman" { a_turn_runs podman-rootless; }
