# A fetch of a 100 KiB page by name, against curl, in a network namespace with its own DNS and site.
# shellcheck disable=SC2154 # see scripts/lib/bench.bash

bench_safefetch() {
    local net=$work/net helpers=$here/../tests/helpers server scheme
    mkdir "$net"
    openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=site.test \
        -addext subjectAltName=DNS:site.test -keyout "$net/key.pem" -out "$net/cert.pem" 2>/dev/null
    echo '{"site.test":["44.0.0.1"]}' >"$net/zone.json"
    jq -nj '"<p class=\"note\">A line of an ordinary page, with a <a href=\"/x\">link</a>.</p>\n" * 1313' >"$net/page"
    jq -n --arg file "$net/page" '{"/": {file: $file, type: "text/html"}}' >"$net/routes.json"

    # It ends with this script, however that ends.
    setpriv --pdeathsig TERM "$helpers/netns" "$net" node "$helpers/internet.mjs" "$net" "$net"/{key,cert}.pem &
    server=$!
    until [[ -f $net/ready ]]; do
        kill -0 "$server" && sleep 0.05 || return
    done

    for scheme in http https; do
        RUNNER=$net/enter measure \
            "curl-$scheme" "curl -q -sS --fail --noproxy site.test --cacert $net/cert.pem $scheme://site.test/" \
            "fetch-$scheme" "rts-safefetch --ca-file $net/cert.pem $scheme://site.test/"
        check_all "fetch-$scheme" ".status == 200 and (.text | length) == $(wc -c <"$net/page")"
        report_ratio "a fetch over $scheme / curl" "fetch-$scheme" "curl-$scheme" '<=' 1.2
    done
    kill "$server"
}

bench_safefetch
