#!/usr/bin/env bats
# The fuzz targets, briefly. scripts/fuzz runs them for longer.

load helpers/common

# bats test_tags=plain
@test "fuzz: every target holds on its seeds and on inputs mutated from them" {
    local targets=("$SOURCE"/tests/fuzz/*.c)
    FUZZ_DIR=$T/fuzz LIMIT=1400 expect 0 "$SOURCE/scripts/fuzz" --runs 300
    [[ $(grep -c ': Done 300 runs' <<<"$output") == "${#targets[@]}" ]]
}
