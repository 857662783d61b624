# curl through rts-egress against curl alone, in a network namespace with its own DNS and site.
# shellcheck disable=SC2154 # see scripts/lib/bench.bash

bench_egress() {
    local net=$work/egress-net proxy=http://127.0.0.1:3128 curl size name
    start_internet "$net"
    head -c 100000 /dev/urandom >"$net/small"
    head -c 20000000 /dev/urandom >"$net/large"
    jq -n --arg net "$net" '{"/small": {file: "\($net)/small"}, "/large": {file: "\($net)/large"}}' >"$net/routes.json"
    variant egress --arg ca "$net/cert.pem" '.caFile = $ca
        | .egress.rules = [{host: "site.test", headers: {authorization: {env: "MODEL_API_KEY"}}}]'
    mkfifo "$net/listening"
    "$net/enter" rts-egress --config "$work/egress.json" --listen "${proxy#http://}" >"$net/listening" &
    demo_servers+=($!)
    read -r _ <"$net/listening"

    curl="curl -q -sS --fail -o /dev/null -w %{json}\\\\n --cacert $net/cert.pem --noproxy 127.0.0.1 --proxy"
    for size in small large; do
        RUNNER=$net/enter measure \
            "direct-$size" "$curl '' https://site.test/$size" \
            "tunnel-$size" "$curl $proxy https://site.test/$size" \
            "broker-$size" "$curl '' $proxy/__broker/site.test/$size"
        for name in direct tunnel broker; do
            check_all "$name-$size" ".size_download == $(wc -c <"$net/$size")"
        done
    done
    report_ratio "100 kB through a tunnel / curl alone" tunnel-small direct-small '<=' 1.5
    report_ratio "100 kB with a credential / curl alone" broker-small direct-small '<=' 1.5
    report_ratio "20 MB through a tunnel / curl alone" tunnel-large direct-large '<=' 1.5
    report_ratio "20 MB with a credential, searched / curl alone" broker-large direct-large '<=' 5
}

bench_egress
