# The examples of the man pages. Load it after common.bash.

# The block of a page that is marked as tested in the running file: page_example PAGE
page_example() {
    sed -n '/^\.\\" tested in tests\/'"${BATS_TEST_FILENAME##*/}"'$/,/^\.EE/p' "$SOURCE/share/man/$1" |
        sed -e '/^\./d' -e "s/\\\\(aq/'/g" -e 's/\\-/-/g' -e 's/\\e/\\/g' | grep .
}
