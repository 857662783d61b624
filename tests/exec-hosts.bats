#!/usr/bin/env bats
# rts-exec --allow-host, with real clients, in a private internet.
# shellcheck disable=SC2016,SC2154 # commands for another shell; variables of setup and run

load helpers/common
load helpers/exec
load helpers/internet
load helpers/manual

setup() {
    exec_setup
    certificates DNS:site.test,DNS:other.test
    internet
    EXEC=("$ENTER" "${EXEC[@]}")
    # Each client trusts the test's authority.
    EXEC+=(--mount "$T/ca.pem:/ca.pem" --env={CURL_CA_BUNDLE,GIT_SSL_CAINFO,npm_config_cafile,PIP_CERT}"=/ca.pem")
}

# Prints the HTTP status of each URL, which is 000 for a refused tunnel: fetches [OPTION]... -- URL...
fetches() {
    local words=("$@") i
    for i in "${!words[@]}"; do
        [[ ${words[i]} != -- ]] || break
    done
    wraps 0 "${words[@]:0:i+1}" sh -c 'for url; do curl -gs -o /dev/null -w "%{http_code} " "$url"; done; true' sh "${words[@]:i+1}"
}

@test "exec --allow-host: a refused host is named once, with the flag that then allows it" {
    zone '{"inside.test": ["10.0.0.5"]}'
    local urls=(https://site.test/ http://other.test/ https://other.test/ http://other.test:8080/ http://inside.test/)
    fetches --allow-host SITE.test --allow-host inside.test -- "${urls[@]}"
    [[ $output == '200 403 000 403 403 ' ]]
    diff - <(echo "$stderr") <<'END'
rts-exec: refused other.test; to allow it, add --allow-host other.test
rts-exec: refused other.test:8080; to allow it, add --allow-host other.test:8080
rts-exec: refused inside.test, whose address is not public; to allow it, add --allow-private-host inside.test
END
    internet_saw '(.connections | unique) == ["44.0.0.1"] and (.queries | unique) == ["inside.test", "site.test"]'

    # shellcheck disable=SC2046 # each piece of advice is two words
    fetches --allow-host site.test $(grep -o -- '--allow.*' <<<"$stderr") -- "${urls[@]}"
    [[ $output == '200 200 200 200 200 ' && -z $stderr ]]
    fetches --allow-host '*.test:8080' -- http://other.test:8080/ http://other.test/
    [[ $output == '200 403 ' ]]

    # A request for a model can have the same.
    prints hello 'curl -s http://site.test/; curl -so /dev/null http://other.test/' --allow-host site.test
    [[ $stderr == *'add --allow-host other.test' ]]
    rmdir "$T/run"
}

@test "exec --allow-host: what a command asks for cannot flood stderr, or become a flag that allows more" {
    cat >"$W/ask" <<'END'
for host in '*.test' 'a$(id).test' $'a\e[2J.test' '[2001:db8::1]' host{1..30}.test; do
    exec 3<>/dev/tcp/127.0.0.1/3128
    printf 'CONNECT %s:443 HTTP/1.1\r\nHost: x\r\n\r\n' "$host" >&3
    read -r <&3
done
END
    wraps 0 --allow-host site.test -- bash ask
    [[ $stderr != *[$'\e']* && $stderr != *--allow-host\ [*a]* && $stderr == *"--allow-host '[2001:db8::1]'"* ]]
    [[ $(wc -l <<<"$stderr") == 21 && $stderr == *'further hosts were refused, and are not named' ]]

    local host
    for host in https://site.test site.test/path site.test:0 site.test: '' '*' bücher.test; do
        wraps 125 --allow-host "$host" -- true
        [[ $stderr == *'is not a host to allow'* ]]
    done
    wraps 125 --allow-host site.test --network default -- true
}

@test "exec --allow-host: a port on the caller's loopback can be named, and the command's own servers still answer" {
    fetches --allow-host 127.0.0.1:8080 --allow-host localhost:80 -- \
        http://127.0.0.1:8080/ http://localhost/ http://127.0.0.1/ http://localhost:8080/
    [[ $output == '200 200 403 403 ' ]]
    echo own >"$W/page"
    wraps 0 --allow-host localhost:8080 -- sh -c 'python3 -m http.server -b 127.0.0.1 8000 >/dev/null 2>&1 &
        until curl -so /dev/null --noproxy "*" 127.0.0.1:8000; do sleep 0.05; done
        curl -s http://localhost:8000/page http://127.0.0.1:8000/page'
    [[ $output == $'own\nown' ]]
}

@test "exec --allow-host: git clone, npm install and pip install work over HTTPS" {
    mkdir -p package wheel/pad-1.0.dist-info
    echo '{"name":"pad","version":"1.0.0","scripts":{"install":"echo built >built"}}' >package/package.json
    tar -czf pad.tgz package
    commit_all package
    git -C package update-server-info
    echo 'print("padded")' >wheel/pad.py
    printf 'Metadata-Version: 2.1\nName: pad\nVersion: 1.0\n' >wheel/pad-1.0.dist-info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >wheel/pad-1.0.dist-info/WHEEL
    touch wheel/pad-1.0.dist-info/RECORD
    (cd wheel && "$PYTHON" -m zipfile -c ../pad.whl ./*)
    (cd package/.git && find . -type f -printf '%P\n') | routes -R --arg dir "$T" '
        ([inputs | {key: "/pad.git/\(.)", value: {file: "\($dir)/package/.git/\(.)"}}] | from_entries) + {
        "/pad.tgz": {file: "\($dir)/pad.tgz"},
        "/pad": {type: "application/json", text: {name: "pad", "dist-tags": {latest: "1.0.0"}, versions: {"1.0.0":
            {name: "pad", version: "1.0.0", hasInstallScript: true, dist: {tarball: "https://site.test/pad.tgz"}}}} | tojson},
        "/simple/pad/": {type: "text/html", text: "<a href=\"https://other.test/pad-1.0-py3-none-any.whl\">pad</a>"},
        "/pad-1.0-py3-none-any.whl": {file: "\($dir)/pad.whl"}}'

    wraps 0 --allow-host site.test -- git clone -q https://site.test/pad.git
    cmp package/package.json "$W/pad/package.json"

    # The manual's example. Node may be a version manager's, outside what a sandbox shows.
    node_home=$(dirname "$(readlink -f "$(command -v node)")")
    more=(--env "PATH=$node_home:/usr/bin:/bin" --mount "${node_home%/bin}" --env=npm_config_{audit=false,update_notifier=false,fetch_retries=0})
    echo '{"dependencies":{"pad":"1"}}' >"$W/package.json"
    LIMIT=300 expect 0 bash -ec "$(page_example rts-exec.1 | sed -e 's/npm.example.com/site.test/' -e 's/^rts-exec/"$@"/')" \
        example "${EXEC[@]}" "${more[@]}"
    [[ $(<"$W/node_modules/pad/built") == built ]]

    LIMIT=300 wraps 0 --allow-host site.test --allow-host other.test -- \
        /usr/bin/python3 -m pip install -q --disable-pip-version-check --index-url https://site.test/simple --target lib pad
    cmp wheel/pad.py "$W/lib/pad.py"
}

@test "exec: wrap.md's agent has its project, its home, its key and its host, and cannot change .git" {
    mkdir -p agent/bin agent-home "$W/.git"
    cat >agent/bin/agent <<'END'
#!/bin/sh
curl -s https://site.test/ >answer
echo "$MODEL_API_KEY" >~/key
touch .git/hook
END
    chmod +x agent/bin/agent
    own agent-home "$W"
    cd "$W"
    expect 1 bash -ec "$(guide_example wrap.md sh 3 | sed -e 's/api.example.com/site.test/' -e 's/^rts-exec/"$@"/')" example "${EXEC[@]}"
    [[ $(<answer) == hello && $(<../agent-home/key) == "$KEY" && $stderr == *'.git/hook'*Read-only* ]]
}
