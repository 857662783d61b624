# Adds up the lines of `facts` in usage.jq, and prints one JSON object for each group. Keys arrive
# as JSON and are only ever copied.
#
# Fields: outcome, count, guest, channel, day, rule, duration, tokens, inputTokens, outputTokens

BEGIN {
    FS = "\t"
    split("turns failed refused replayed blocked tokens inputTokens outputTokens", names, " ")
}

function add(group) {
    groups[group]
    sums[group, $1] += $2
    sums[group, "tokens"] += $8
    sums[group, "inputTokens"] += $9
    sums[group, "outputTokens"] += $10
    if ($1 == "failed")
        sums[group, "turns"]++
    if (bucket != "" && times[group, bucket]++ == 0)
        buckets[group] = buckets[group] " " bucket
}

$1 == "damaged" || $1 == "newer" { skipped[$1]++; next }

{
    # Durations are counted by their first three digits, which bounds the memory.
    bucket = ""
    if ($1 == "turns" || $1 == "failed") {
        for (unit = 1; $7 >= 1000 * unit; unit *= 10)
            continue
        bucket = sprintf("%.0f", int($7 / unit) * unit)
    }
    add("\"total\",\"key\":null")
    add("\"guest\",\"key\":" $3)
    add("\"channel\",\"key\":" $4)
    add("\"day\",\"key\":" $5)
    if ($1 == "failed" || $1 == "refused" || $1 == "blocked")
        add("\"rule\",\"key\":" $6)
}

END {
    printf "{\"by\":\"skipped\",\"damaged\":%.0f,\"newer\":%.0f}\n", skipped["damaged"], skipped["newer"]
    for (group in groups) {
        printf "{\"by\":%s", group
        for (i = 1; i in names; i++)
            printf ",\"%s\":%.0f", names[i], sums[group, names[i]]
        printf ",\"times\":["
        count = split(buckets[group], seen, " ")
        for (i = 1; i <= count; i++)
            printf "%s[%s,%.0f]", (i > 1 ? "," : ""), seen[i], times[group, seen[i]]
        print "]}"
    }
}
