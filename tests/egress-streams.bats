#!/usr/bin/env bats
# rts-egress: what passes through it, and for how long.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jq's variables, and those of the helpers
# bats file_tags=sanitize

load helpers/egress
load helpers/findings

SITE=$PROXY/__broker/site.test

@test "egress: hop-by-hop headers stop in both directions, and a redirect is only passed back" {
    routes '{"/hops": {raw: "HTTP/1.1 103 Early\r\nLink: <a>\r\n\r\nHTTP/1.1 299 Fine\r\nConnection: x-hop\r\nX-Hop: 1\r\nKeep-Alive: 5\r\nProxy-Authenticate: x\r\nSet-Cookie: a\r\nSet-Cookie: b\r\nTransfer-Encoding: chunked\r\nContent-Length: 99\r\n\r\n2\r\nhi\r\n0\r\nX-Trailer: 1\r\n\r\n"},
        "/away": {location: "https://other.test/"}, "/near": {location: "/there"}, "/empty": {status: 304}}'
    egress '{"allow":["other.test"],"rules":[{"host":"site.test","headers":{"x-key":{"env":"API_TOKEN"}}}]}'
    via 299 -A '' -H 'Accept:' -H 'Connection: X-Hop, x-key, upgrade' -H 'X-Hop: 1' -H 'Upgrade: h2c' -H 'TE: gzip' \
        -H 'Proxy-Authorization: x' -H 'Keep-Alive: 5' -H 'X_Key: mine' -H 'Authorization: mine' -H 'Empty;' \
        -H 'Range: bytes=0-1' -H 'Accept-Encoding: gzip' -H $'Latin: caf\xe9' "$SITE/hops"
    [[ $(tr -d '\r' <heads) == $'HTTP/1.1 299 Fine\nSet-Cookie: a\nSet-Cookie: b\nTransfer-Encoding: chunked' && $(<body) == hi ]]
    internet_saw --arg key "$TOKEN" '.requests[0].headers ==
        {host: "site.test", "accept-encoding": "identity", empty: "", latin: "café", "x-key": $key}'

    via 302 "$SITE/away"
    grep -qx $'location: https://other.test/\r' heads
    via 200 --location "$SITE/near"
    via 200 --head "$SITE/"
    grep -qx $'Content-Length: 5\r' heads
    via 304 "$SITE/empty"
    via 299 --http1.0 "$SITE/hops"
    [[ $(<heads) != *chunked* && $(<body) == hi ]]
    internet_saw '(.connections | unique) == ["44.0.0.1"] and (.requests | map(.request)[1:3] == ["/near", "/there"])'

    via 200 -H 'Range: bytes=0-1' -H 'Accept-Encoding: gzip' http://other.test/
    internet_saw '.requests[0].headers | .range == "bytes=0-1" and .["accept-encoding"] == "gzip"'
    egress_stop
}

@test "egress: an upstream that is absent, untrusted or broken is a 502, or a response cut short" {
    zone '{"wrong.test": ["44.0.0.3"]}'
    routes '{"/lengths": "Content-Length: 1\r\nContent-Length: 2", "/folded": "A: b\r\n c", "/return": "A: b\rC: d",
        "/coded": "Transfer-Encoding: gzip, chunked", "/large": ([range(66) | "A: \("b" * 999)\r\n"] | add + "B: c")}
        | map_values({raw: "HTTP/1.1 200 OK\r\n\(.)\r\n\r\nhi"})
        + {"/switch": {raw: "HTTP/1.1 101 Switching\r\n\r\n"}, "/nothing": {raw: ""}, "/other": {raw: "SSH-2.0\r\n"},
           "/short": {raw: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n\([range(8) | "8000\r\n\("a" * 32768)\r\n"] | add)"}}'
    egress '{"allow":["other.test","none.test"],"rules":[{"host":"wrong.test","headers":'"$BEARER"'},{"host":"other.test","ports":[81]}]}'
    via '502 dns' http://none.test/
    via '502 connect' http://other.test:81/
    via '502 connect' --proxytunnel http://other.test:81/
    via '502 tls' "$PROXY/__broker/wrong.test/"
    via '502 tls' "$PROXY/__broker/other.test:80/"
    internet_saw '.requests == []'
    for path in lengths return coded large switch nothing other; do
        raw '502 protocol' "GET http://other.test/$path HTTP/1.1\r\n\r\n"
    done
    via 200 http://other.test/short
    ((CURL_STATUS == 18))
    audited 'all(.decision == "failed") and .[-1].status == 200'
    # A newer libcurl joins a folded header before we see it. Either way, the client gets no fold.
    raw '@(502 protocol|200)' 'GET http://other.test/folded HTTP/1.1\r\nConnection: close\r\n\r\n'
    [[ $output == 'HTTP/1.1 502 '* || $output == *$'\r\nA: b c\r\n'* ]]
    egress_stop
}

@test "egress: bodies arrive whole, counted or chunked, and stream both ways at once" {
    egress_site
    egress '{"rules":[{"host":"site.test","ports":[7,8000,8443],"allowHttp":true,"headers":'"$BEARER"'}]}'
    head -c 3000000 /dev/urandom >data
    read -r sum _ < <(sha256sum data)
    via 200 -T data --expect100-timeout 600 "$SITE:8443/sum"
    [[ $(<body) == "PUT 3000000 $sum" && $(<heads) == 'HTTP/1.1 100 Continue'* ]]
    via 200 -H 'Transfer-Encoding: chunked' -H 'Expect:' --data-binary @data http://site.test:8000/sum
    [[ $(<body) == "POST 3000000 $sum" ]]
    via 200 -T data "$SITE:8443/duplex"
    cmp data body
    via 200 -T data --proxytunnel http://site.test:8000/duplex
    cmp data body
    via 413 -T data "$SITE:8443/early"
    via '403 port' -T data "$SITE/sum"
    [[ $(<heads) != *Continue* ]]

    # Each event comes back before the next is sent.
    expect 0 "$ENTER" bash -ec 'exec 5<>/dev/tcp/127.0.0.1/3128
        printf "POST /__broker/site.test:8443/duplex HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" >&5
        printf "5\r\none\n\n\r\n" >&5; until [[ $line == one ]]; do read -r line <&5; done
        printf "4\r\ntwo\n\r\n" >&5; until [[ $line == two ]]; do read -r line <&5; done
        printf "0\r\nX-Trailer: 1\r\n\r\n" >&5; cat <&5'
    [[ $output == *$'0\r\n\r' ]]
    raw '400 framing' 'POST http://site.test:8000/sum HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\nzz\r\n'

    # A tunnel carries bytes sent before it opened, and a half-close.
    expect 0 "$ENTER" python3 -Ic 'import socket
s = socket.create_connection(("127.0.0.1", 3128))
s.sendall(b"CONNECT site.test:7 HTTP/1.1\r\n\r\nearly ")
s.shutdown(socket.SHUT_WR)
print(s.makefile().read())'
    [[ $output == 'HTTP/1.1 200 '*$'\n\nearly bye' ]]

    # An upstream connection is kept, except after a body, which it might take for a request.
    : >site.jsonl
    ask='http://site.test:8000/sum HTTP/1.1\r\n'
    raw 200 "POST ${ask}Content-Length: 0\r\n\r\nGET ${ask}Content-Length: 2\r\n\r\nhiGET ${ask}Connection: close\r\n\r\n"
    output=$(<site.jsonl) holds --slurp 'length == 3 and .[0].from == .[1].from and .[1].from != .[2].from
        and .[0].headers["content-length"] == "0"'
    egress_stop
}

@test "egress: a response that echoes the secret is withheld, however it is packed or cut up" {
    egress_site
    routes --arg key "$TOKEN" '{"/body": {echo: true}, "/gzip": {echo: true, encoding: "gzip"}, "/br": {echo: true, encoding: "br"},
        "/base64": {text: "Bearer \($key)" | @base64}, "/token": {text: "bad token \($key)", status: 401},
        "/header": {headers: {"x-seen": $key}}, "/location": {location: "/?key=\($key)"},
        "/status": {raw: "HTTP/1.1 400 \($key)\r\n\r\n"}, "/interim": {raw: "HTTP/1.1 103 \($key)\r\n\r\nHTTP/1.1 204 OK\r\n\r\n"},
        "/unpadded": {text: "seen: \($key)&#61;&#61;"}, "/range": {status: 206}, "/unknown": {echo: true, headers: {"content-encoding": "rot13"}},
        "/honest": {text: "nearly \($key[:-1])", encoding: "gzip"}}'
    printf 'a-user-with-a-long-name@example.com:%s' "$TOKEN" | base64 -w0 >basic
    echo "Bearer $TOKEN" >bearer
    echo "theme=nearly; session=$TOKEN; v=2" >cookie
    echo "Token token=\"$TOKEN\", realm=\"api\"" >parameters
    echo "$TOKEN==" >padded
    zone '{"cookie.site.test": ["44.0.0.1"], "parameters.site.test": ["44.0.0.1"], "padded.site.test": ["44.0.0.1"]}'
    rule() { printf '{"host":"%s.site.test","headers":{"%s":{"file":"%s"}}},' "$1" "$2" "$T/$1"; }
    egress '{"rules":['"$(rule cookie cookie; rule parameters authorization; rule padded x-key)"'
        {"host":"site.test","headers":{"x-first":{"env":"MODEL_API_KEY"},"authorization":{"file":"'"$T"'/bearer"}}},
        {"host":"other.test","headers":{"authorization":{"prefix":"Basic ","file":"'"$T"'/basic"}}}]}'
    for path in site.test/{body,gzip,br,base64,token,header,location,status,interim} other.test/token \
        {cookie,parameters}.site.test/token padded.site.test/unpadded; do
        raw '502 echo' "GET /__broker/$path HTTP/1.1\r\n\r\n"
        [[ $output != *"${TOKEN:0:8}"* ]]
    done
    for path in range unknown; do raw '502 protocol' "GET /__broker/site.test/$path HTTP/1.1\r\n\r\n"; done
    via 200 "$PROXY/__broker/cookie.site.test/honest"
    via 200 "$SITE/honest"
    [[ $(<body) == "nearly ${TOKEN%?}" && $(<heads) != *gzip* ]]

    # Once a response has begun, it stops before the first byte of the secret.
    printf -v long '%0200000d' 0
    echo "[\"$long, key: ${TOKEN:0:12}\", 800, \"${TOKEN:12} and more\"]" >pieces
    via 200 --data-binary @pieces "$SITE:8443/pieces"
    [[ $CURL_STATUS == 18 && "$long, key: " == "$(<body)"* ]]
    audited '.[-1] | .rule == "echo" and .decision == "failed" and .credential'

    # Where the chunks end does not tell a right guess from a wrong one.
    via 200 --raw --data-binary "[\"${long:0:2000} ${TOKEN:0:12}\", 20, \"!\"]" "$SITE:8443/pieces"
    [[ $(<body) != $'7d1\r'* && $CURL_STATUS == 0 ]]

    # The control: through a tunnel there is no secret to look for, and the same text arrives.
    via 401 https://site.test/token
    [[ $(<body) == "bad token $TOKEN" ]]
    egress_stop
}

@test "egress: a secret is read for each admitted request, and a missing one is the operator's to know" {
    program key <<<'echo >>"$HOME/asked"; cat "$HOME/key.txt"'
    egress '{"rules":[{"host":"site.test","methods":["GET"],"headers":{"x-key":{"command":["'"$T"'/key"]}}}]}'
    via '403 method' -X PUT "$SITE/"
    [[ ! -e asked ]]
    for key in first-key second-key; do
        printf '%s\r\n' "$key" >key.txt
        via 200 "$SITE/"
    done
    internet_saw '.requests | map(.headers["x-key"]) == ["first-key", "second-key"]'
    for key in '' "$TOKEN"$'\r\nHost: other.test'; do
        echo "$key" >key.txt
        via '502 no_credential' "$SITE/"
        [[ $(<body) == 'rts-egress: the credential for this host is not available' ]]
    done
    internet_saw '.connections == []'
    grep -qx "rts-egress: the x-key header for site.test: the output of $T/key: is empty" egress.err
    egress_stop
}

@test "egress: under --host the spawning program answers for each request, and its end stops the proxy" {
    egress_config '{"rules":[{"host":"other.test"},{"host":"*.test","headers":{"X-Key":{"host":true,"prefix":"key "}}}]}'
    mkfifo in out
    background sh -c 'exec "$0" rts-egress --host --listen 127.0.0.1:3128 <in >out 2>egress.err' "$ENTER"
    EGRESS=$PID
    exec 7>in 8<out
    read -r -t 60 line <&8
    [[ $line == '{"ok":true,'* ]]
    id=0
    while IFS='|' read -r answer reply; do
        via "$answer" "$SITE/" 3>&- &
        read -r -t 60 output <&8
        holds --arg id "$((++id))" '. == {call: "egressSecret", id: $id, rule: 1, host: "site.test", header: "X-Key"}'
        echo "{\"id\":\"$id\",$reply}" >&7
        wait $!
    done <<'ANSWERS'
200|"value":"first-value"
502 no_credential|"error":"no"
502 no_credential|"value":7
200|"value":"second-value"
ANSWERS
    internet_saw '.requests | map(.headers["x-key"]) == ["key first-value", "key second-value"]'

    # A client that hangs up cancels its call.
    background "$ENTER" python3 -Ic 'import socket, struct, sys, time
s = socket.create_connection(("127.0.0.1", 3128))
s.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
s.sendall(b"GET /__broker/site.test/ HTTP/1.1\r\n\r\n")
time.sleep(600)' </dev/null 7>&-
    read -r -t 60 line <&8
    kill "$PID"
    read -r -t 60 line <&8
    [[ $line == '{"cancel":"5"}' ]]
    exec 7>&-
    wait "$EGRESS"
}

# Keeps a tunnel open, and sets $PID.
hold_tunnel() {
    rm -f held
    background "$ENTER" bash -c 'exec 5<>/dev/tcp/127.0.0.1/3128
        printf "CONNECT site.test:443 HTTP/1.1\r\n\r\n" >&5; exec cat <&5 >held' </dev/null
    eventually test -s held
}

@test "egress: connections and idle time are bounded" {
    routes '{"/hang": {hang: true}}'
    egress '{"allow":["site.test"],"maxConnections":2}'
    hold_tunnel
    hold_tunnel
    via '503 busy' http://site.test/
    internet_saw '.requests == []'
    kill "$PID"
    eventually via 200 http://site.test/
    egress_stop

    egress '{"allow":["site.test"],"idleTimeoutMs":300}'
    # On a busy machine even the head may be too late, so each gets further tries.
    eventually raw '504 timeout' 'GET http://site.test/hang HTTP/1.1\r\n\r\n'
    eventually raw 200 'CONNECT site.test:443 HTTP/1.1\r\n\r\n'
    raw '' 'GET http://site.test/ HTTP/1.1\r\nA: never finished'
    egress_stop
}

@test "egress: a flood of refusals becomes one audit line, and hides no admitted request" {
    egress '{"allow":["site.test"]}'
    "$ENTER" curl -s --proxy "$PROXY" 'http://other.test/[1-280]' http://site.test/ >/dev/null
    egress_stop
    audited '(map(select(.decision == "refused") | .count // 1) | add) == 280 and length < 280
        and any(.rule == "flood") and any(.host == "site.test" and .decision == "ok")'
}

children() { pgrep -P "$1"; }
is_gone() { [[ $(ps -o stat= -p "$1") =~ ^Z?$ ]]; }

@test "egress: killed outright, it leaves no process and no open tunnel" {
    egress '{"allow":["site.test"]}'
    hold_tunnel
    monitor=$(children "$EGRESS")
    kill -9 "$EGRESS"
    eventually is_gone "$monitor"
    wait "$PID"
}

@test "egress: a guest's proxy has only its channel's secrets, and ends with its owner" {
    export OTHER_TOKEN=other-channel-key
    egress_config '{"allow":["other.test"],"rules":[{"host":"site.test","channels":["test:lobby"],"headers":'"$BEARER"'},
        {"host":"other.test","channels":["test:other"],"headers":{"a":{"env":"OTHER_TOKEN"}}}]}' '"apiKey":{"env":"MODEL_API_KEY"}'
    install -D "$RTS_TEST_BIN/egress-owner" "$RTS_PREFIX/bin/rts-egress" -t prefix/bin
    for signal in TERM KILL; do
        rm -f socket
        background "$ENTER" prefix/bin/egress-owner test:lobby >socket 2>egress.err </dev/null
        eventually test -s socket
        guests=$(children "$PID")
        via 200 --noproxy '*' --unix-socket "$(<socket)" http://localhost/__broker/site.test/
        via '403 host' --noproxy '*' --unix-socket "$(<socket)" http://localhost/__broker/other.test/
        if [[ $EUID == 0 && -z $RTS_SANITIZED ]]; then
            [[ $(count_in_memory "$guests" "$TOKEN") != 0 && $(count_in_memory "$guests" "$OTHER_TOKEN") == 0 ]]
            [[ $(count_in_memory "$guests" sk-test-Zq7) == 0 ]]
        fi
        kill -s "$signal" "$PID"
        wait "$PID" || [[ $signal == KILL ]]
        [[ $signal == KILL || ! -e $(<socket) && ! -e /proc/$guests ]]
        eventually is_gone "$guests"
    done
    internet_saw --arg key "Bearer $TOKEN" '.connections == ["44.0.0.1", "44.0.0.1"] and .requests[0].headers.authorization == $key'
    audited 'length == 4 and all([.turn, .channel, .principal] == ["t1", "test:lobby", "p1"])'
}

# bats test_tags=plain
@test "egress: the parser cannot open, fork, exec or reach the network" {
    escapes=(open exec fork network signal signal-by-descriptor new-code)
    egress_config '{}'
    for row in stopped:landlock 'got_through:landlock seccomp'; do
        background "$ENTER" env LD_PRELOAD="$RTS_TEST_BIN/implant.so" IMPLANT_AT=request IMPLANT_REPORT="$T/report" \
            IMPLANT_DROP="${row#*:}" rts-egress --listen 127.0.0.1:3128 >egress.out 2>egress.err </dev/null
        eventually test -s egress.out
        raw '403 host' 'GET http://site.test/ HTTP/1.1\r\n\r\n'
        take_report
        "${row%:*}" "${escapes[@]}"
        EGRESS=$PID egress_stop
        rm egress.out
    done
}

# How often some text is in a process's writable memory.
count_in_memory() {
    python3 -Ic 'import sys
pid, text = sys.argv[1:]
memory, count = open(f"/proc/{pid}/mem", "rb", 0), 0
for line in open(f"/proc/{pid}/maps"):
    start, end = (int(n, 16) for n in line.split()[0].split("-"))
    if line.split()[1][:2] == "rw":
        memory.seek(start)
        count += memory.read(end - start).count(text.encode())
print(count)' "$@"
}

# bats test_tags=root,plain
@test "egress: the parser never has a secret, and a monitor has one only for its request" {
    needs_root "reading the memory of a process that is not dumpable"
    routes '{"/hang": {hang: true}}'
    echo file-key-Hn5Rw3Zq7x9Lm4 >key
    egress '{"rules":[{"host":"site.test","headers":{"a":{"env":"API_TOKEN"},"b":{"file":"'"$T"'/key"}}}]}'
    mkfifo next
    background "$ENTER" bash -c 'exec 5<>/dev/tcp/127.0.0.1/3128 6<next
        while read -r path <&6; do printf "GET /__broker/site.test/$path HTTP/1.1\r\n\r\n" >&5; done' </dev/null
    exec 7>next
    echo first >&7
    eventually test -s audit.jsonl
    monitor=$(children "$EGRESS")
    parser=$(children "$monitor")
    is_wiped() { [[ $(count_in_memory "$monitor" Hn5Rw3Zq7x9Lm4) == 0 ]]; }
    eventually is_wiped

    echo hang >&7
    eventually grep -q /hang net/seen.jsonl
    run -1 is_wiped
    [[ $(count_in_memory "$monitor" "$TOKEN") != 0 && $(count_in_memory "$parser" "$TOKEN") == 0 ]]
    [[ $(count_in_memory "$parser" Hn5Rw3Zq7x9Lm4) == 0 && $(count_in_memory "$EGRESS" Hn5Rw3Zq7x9Lm4) == 0 ]]
    [[ $(readlink "/proc/$parser"/fd/* | cut -d: -f1 | xargs) == '/dev/null /dev/null pipe socket socket' ]]
    egress_stop
    is_gone "$parser"
}
