# For rts doctor: what it needs of a config, and how it shows its findings.

def nul_ended: tostring + "\u0000";

def settings:
    "\(.uid):\(.gid)", .driver, .model // "", (.apiKey // {none: true} | keys[0]), (.quotas | length),
    .auditLog // "", .runRoot, .workspaceRoot, (.stateFile | sub("/[^/]*$"; "")),
    .pi.partyDir // empty
    | nul_ended;

# The name, kind and place of each secret in a variable or a file.
def secrets:
    paths(strings) as $path
    | select($path[-1] == "env" or $path[-1] == "file")
    # A variable or a header of the operator's may itself be called "env" or "file".
    | select($path[-2] != "env" and $path[-2] != "headers")
    | select($path | all(. != "parameters" and . != "modelParams"))
    | ($path[:-1] | map(tostring) | join(".")), $path[-1], getpath($path) | nul_ended;

def for_trial($place):
    del(.tools, .mcp, .docs, .files, .shell, .egress, .pi, .maxConcurrentTurns, .auditLog,
        .initialChannels, .channels, .fallbacks, .store)
    # One that no trial reaches, so that a ledger is opened if real turns need one.
    | .quotas = [.quotas[0]? // empty | {per: "all", window: "day", turns: 1000}]
    | . + {runRoot: "\($place)/run", workspaceRoot: "\($place)/workspaces",
           stateFile: "\($place)/state/channels.json"};

# Without the hooks, tools and servers, which only a real turn may call. The sealed agent's tools
# stay, so that the session warns that Pi does not use them.
def pi_for_trial($place):
    for_trial($place) + {tools, mcp, docs, files, shell} + {pi: (.pi | del(.tools, .mcp, .memory, .effort, .compaction, .profiles[].mcp)
        | .partyDir = "\($place)/party")};

# Every config has the section, with its defaults.
def uses_prechecks: .precheck | .servers != [] or .runtime or .image or .entrypoint;

# A message and a fix for each egress rule that adds a credential and lists no ports.
def rules_without_ports:
    .egress.rules | to_entries[] | .key as $index | .value | select((.headers | length > 0) and (.ports | not))
    | "egress.rules[\($index)] has no \"ports\", so its credential goes to any port of \(.host)"
        + if .allowHttp then ", over plain HTTP too" else "" end,
      "List the ports that should get it in that rule, as in:\n  \"ports\": \(if .allowHttp then "[80, 443]" else "[443]" end)"
    | nul_ended;

# The last thing that a worker printed, from the lines of rts-session --events.
def last_words: map(select(.message == "worker output").fields.line)[-1] // empty | printable;

def is_model_key:
    IN("model", "modelUrl", "modelApi", "apiKey", "apiKeyHeader", "tokenLimitField", "modelParams",
       "vision", "streaming", "proxy", "proxyAuth", "caFile", "allowHttp");

def model_keys: with_entries(select((.key | is_model_key) and .value != null));

def with_model($keys): with_entries(select(.key | is_model_key | not)) + $keys;

def with_standin($url): with_model({model: "stand-in", modelUrl: $url});

# Each model that a turn may call, once, as its place in the config and its keys.
def endpoints:
    def with_fallbacks($place; $keys):
        {$place, keys: ($keys | map_values(select(.)))},
        (.fallbacks // [] | to_entries[] | {place: "\($place)fallbacks[\(.key)]: ", keys: (.value | model_keys | map_values(select(.)))});
    model_keys as $usual
    | reduce (with_fallbacks(""; $usual), (.channels // {} | to_entries[] | "channels: \(.key): " as $place
        | .value | with_fallbacks($place; $usual + model_keys))) as $next
        ([]; if any(.keys == $next.keys) then . else . + [$next] end)
    | .[];

# One of the guests' tools from $config, less whatever would refuse the call before it is tried.
def with_guest_tool($config; $key):
    .[$key] = ($config[$key] | del(.allow, .allowExact, .allowRegex, .deny, .waive, .needsApproval))
    | if $key == "shell" then .shell.needsApproval = false else . end;

# What makes rts-standin call that tool, from the config.
def guest_request($key):
    {docs: "use host_list_dir \({root: .docs.roots[0].name} | tojson)",
     files: "use host_list_dir {}",
     shell: "use host_shell {\"command\":\"true\"}"}[$key];

# Why the call in a turn's result did not work, or nothing.
def guest_trouble($key):
    if .ok | not then .error.message
    elif .tools[0].ok and ($key != "shell" or (.text | contains("\"exitCode\":0"))) then empty
    else .warnings[0] // (.text | ltrimstr("[stand-in] ")) | sub("^/tools/[a-z_]+: "; "") end
    | printable;

# Each MCP server's name for --list-tools, its channel or "", and its kind.
def servers:
    def each($prefix; $channel): $prefix + .name, $channel,
        if (.tools // []) == [] then "unused"
        elif any(.apiKey, .token, .proxyAuth, (.env // {})[] | objects; .host) then "host"
        elif .command then "command"
        elif $prefix != "precheck:" and any((.tools // [])[]; type == "string" or .description == null) then "pinned"
        else "other" end;
    (.mcp[] | each(""; "")),
    (.channels // {} | to_entries[] | .key as $key | (.value.mcp // [])[] | each(""; $key)),
    (.pi // empty | [.profiles[].mcp[]] as $used | .mcp[] | select(.name | IN($used[])) | each("pi:"; "")),
    (.precheck.servers[] | each("precheck:"; ""));

# From the result of rts-broker --list-tools. Nothing is cut, since the operator accepts all of it.
def tool_changes($flags):
    (.changed[] | .name as $name | . as {$pinned, $now} | ($pinned + $now | keys_unsorted[])
        | select($pinned[.] != $now[.])
        | "\($name) had the \(.) \($pinned[.] | tojson)", "and now has \($now[.] | tojson)" | printable),
    "If that is what you want the model to read, accept it:",
    "  rts-broker --accept-tools \($flags) --digest \(.digest)";

# From the result of rts-broker --list-models. Ollama lists "qwen3" as "qwen3:latest".
def other_models($model; $place):
    .models | select(length > 0 and all(. != ($model | ltrimstr("models/")) and . != $model + ":latest"))
    | "The endpoint does not list \($model). Set \"model\" to one of its \(length), such as "
        + "\(.[:8] | join(", "))." + if $place == "" then " This shows them all:\n  rts-broker --list-models" else "" end;

def checks:
    split("\u0000") | [range(0; length - 1; 4) as $i | .[$i:$i + 4]
        | {name: .[0], status: .[1], message: .[2]} + if .[3] == "" then {} else {fix: .[3]} end];

def result($code; $message):
    {ok: ($code == ""), checks: .}
    + if $code == "" then {} else {error: {$code, $message, retryable: false}} end;

# A command is never broken, so that it can be pasted.
def lines:
    (.status as $status | $status | if . == "fail" then "FAIL" else . end | pad_right(4)
        | paint({ok: 32, warn: 33, fail: 31, skip: 2}[$status])) as $mark
    | [.message | printable | wrap(19)] as $message
    | "\($mark)  \(.name | pad_right(11))  \($message[0])",
      ($message[1:][] | spaces(19) + .),
      (.fix // empty | [printable_lines | if startswith("  ") then bold else wrap(11) end]
        | "      fix: \(.[0])", (.[1:][] | spaces(11) + .));
