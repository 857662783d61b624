# For rts usage: checks audit lines on their way to usage.awk, and shapes what comes back.

# A write that was cut short has the next line joined to it.
def parse:
    (fromjson? | objects) // (split("{\"version\":")[1:][-1] // empty | "{\"version\":" + . | fromjson?)
    // {};

def amount: if type == "number" and . >= 0 and . < 1e15 then floor else 0 end;
def key: if type == "string" then tojson else "null" end;

# Not fromdate, which in jq 1.6 is an hour late while the local zone has summer time.
def seconds_of:
    strptime("%Y-%m-%dT%H:%M") as [$year, $_, $_, $hour, $minute, $_, $_, $day_of_year]
    | def days_before: . - 1 | . * 365 + (. / 4 | floor) - (. / 100 | floor) + (. / 400 | floor);
    ((($year | days_before) - (1970 | days_before) + $day_of_year) * 24 + $hour) * 3600 + $minute * 60;

# The local day of a minute, or null.
def day_of:
    def two_digits: . + 100 | tostring[1:];
    try (seconds_of | localtime | "\(.[0])-\(.[1] + 1 | two_digits)-\(.[2] | two_digits)")
    catch null;

def outcome:
    if .event == "refusal" then "blocked\t\(.count // 1 | amount)"
    elif .decision == "ok" then "turns\t1"
    elif .decision == "refused" or .decision == "replayed" then "\(.decision)\t1"
    else "failed\t1" end;

# From raw lines to the fields of usage.awk. An empty argument selects everything.
def facts($since; $until; $channel; $guest):
    foreach (inputs | select(.[:1] == "{" or test("[!-~]")) | parse | select(.event != "call")) as $line ({};
        ($line.time | if type == "string" and endswith("Z") then .[:16] else "" end) as $minute
        | if .minute == $minute then . else {minute: $minute, day: ($minute | day_of)} end;
        .day as $day | $line
        | if (.version | type) == "number" and .version > 1 then "newer"
          elif .version != 1 or $day == null then "damaged"
          elif (.event == "turn" or .event == "refusal")
              and $day >= $since and ($until == "" or $day <= $until)
              and ($channel == "" or .channel == $channel) and ($guest == "" or .principal == $guest)
          then "\(outcome)\t\(.principal | key)\t\(.channel | key)\t\"\($day)\"\t\(.rule | key)\t\(
              .durationMs | amount)\t\(.tokens | amount)\t\(.inputTokens | amount)\t\(.outputTokens | amount)"
          else empty end);

# By nearest rank, from sorted pairs of a duration and how often it was seen.
def percentile($part):
    (map(.[1]) | add // 0) as $all
    | first(foreach .[] as $pair (0; . + $pair[1]; select(. * 100 >= $all * $part) | $pair[0])) // null;

def row($by):
    (.times | sort) as $times
    | {($by): .key, turns, failed, refused, replayed, blocked, tokens, inputTokens, outputTokens,
       medianMs: ($times | percentile(50)), p95Ms: ($times | percentile(95))};

def nothing: {turns: 0, failed: 0, refused: 0, replayed: 0, blocked: 0, tokens: 0, inputTokens: 0,
              outputTokens: 0, times: []};

# The lists of guests, channels and days hold usage.awk's groups until `finish`.
def summary($zone; $warnings; $files):
    def groups($by): map(select(.by == $by));
    def busiest($by): groups($by) | sort_by(-.tokens, -.turns, -.refused, .key);
    groups("skipped")[0] as $skipped
    | {ok: true, timeZone: $zone, files: $files, skippedLines: ($skipped.damaged + $skipped.newer),
       total: (groups("total")[0] // nothing | row("key") | del(.key)),
       guests: busiest("guest"), channels: busiest("channel"), days: (groups("day") | sort_by(.key)),
       rules: (groups("rule") | map({rule: .key, failed, refused, blocked})
           | sort_by(-.failed - .refused - .blocked, .rule)),
       warnings: [($warnings | split("\n")[] | select(. != "")),
           ($skipped.damaged | select(. > 0) | "skipped \(count("line")), torn or not of an audit log"),
           ($skipped.newer | select(. > 0) | "skipped \(count("line")) of a later version; upgrade rts")]};

# Keeps one list, or with "" all; and of each the top rows or latest days, or with 0 all.
def narrow($by; $top):
    reduce ("guests", "channels", "days", "rules") as $list (.;
        if $by != "" and $list != $by + "s" then del(.[$list])
        elif $top == 0 or (.[$list] | length) <= $top then .
        else .omitted[$list] = (.[$list] | length) - $top
            | .[$list] |= if $list == "days" then .[-$top:] else .[:$top] end
        end);

# After `narrow`, since percentiles are dear and most rows are never shown.
def finish:
    reduce ("guest", "channel", "day") as $by (.;
        if has($by + "s") then .[$by + "s"] |= map(row($by)) else . end);

def bar($most; $room):
    (if . > 0 then [. / $most * $room * 8, 1] | max | floor else 0 end) as $eighths
    | if utf8 then ("█" | times($eighths / 8)) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][$eighths % 8]
      else "#" | times($eighths / 8 | ceil) end;

# A whole id is worth more than a column of zeros.
def make_room($room):
    transpose
    | if (map(map(width) | max + 2) | add) - 2 <= $room then .
      else .[:2] + (.[2:] | map(select(.[1:] | any(. != "0")))) end
    | transpose;

# Rows of a name and figures, under headings, each with a bar of its size.
def table($headings; name; figures; size):
    (if columns == 0 then 100 else columns end) as $columns
    | (map(size) | max) as $most
    | ([$headings] + map([(name // "-" | printable), figures]) | make_room($columns - 8)) as $cells
    | ($cells | transpose | map(map(width) | max)) as $widths
    | ($widths[1:] | map(. + 2) | add) as $figures
    | ([$widths[0], ([$columns - $figures - 8, 10] | max)] | min) as $first
    | ([$columns - $figures - $first - 2, 30] | min) as $room
    | def line: (.[0] | shorten($first) | pad_right($first))
        + ([range(1; length) as $i | .[$i] | pad_left($widths[$i] + 2)] | add);
    ($cells[0] | line | bold),
    (range(length) as $i | ($cells[$i + 1] | line)
        + (.[$i] | size | if . > 0 and $room > 0 then "  " + (bar($most; $room) | paint(36)) else "" end));

def activity($by):
    (if any(.tokens > 0) then "tokens" else "turns" end) as $size
    | table([($by | ascii_upcase), "TURNS", "FAILED", "REFUSED", "BLOCKED", "P50", "P95", "TOKENS"];
        .[$by];
        (.turns, .failed, .refused, .blocked | with_commas),
        (.medianMs, .p95Ms | if . then duration else "-" end), (.tokens | with_commas);
        .[$size]);

def headline:
    .timeZone as $zone | .total
    | if .turns + .refused + .replayed + .blocked == 0 then "No turns." else
        "\(.turns | count("turn")) and \(.tokens | count("token")) (\(.inputTokens | with_commas) in, \(
            .outputTokens | with_commas) out); \(.failed | with_commas) failed, \(.refused | with_commas
            ) refused, \(.blocked | count("request")) blocked. Days are in \($zone)." | wrap(0)
    end;

def tables:
    headline,
    (("guest", "channel", "day", "rule") as $by | .omitted[$by + "s"] as $omitted
        | .[$by + "s"] | select(length > 0) | "",
        if $by != "rule" then activity($by) else
            table(["RULE", "FAILED", "REFUSED", "BLOCKED"]; .rule;
                .failed, .refused, .blocked | with_commas; .failed + .refused + .blocked)
        end,
        ($omitted // empty | "and \(with_commas) more; --top 0 shows all" | dim)),
    (.warnings | select(length > 0) | "", (.[] | "Warning: \(printable)." | paint(33)));
