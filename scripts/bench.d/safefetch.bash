# A fetch of a 100 KiB page by name, against curl, in a network namespace with its own DNS and site.
# shellcheck disable=SC2154 # see scripts/lib/bench.bash

bench_safefetch() {
    local net=$work/net scheme
    start_internet "$net"
    jq -nj '"<p class=\"note\">A line of an ordinary page, with a <a href=\"/x\">link</a>.</p>\n" * 1313' >"$net/page"
    jq -n --arg file "$net/page" '{"/": {file: $file, type: "text/html"}}' >"$net/routes.json"

    for scheme in http https; do
        RUNNER=$net/enter measure \
            "curl-$scheme" "curl -q -sS --fail --noproxy site.test --cacert $net/cert.pem $scheme://site.test/" \
            "fetch-$scheme" "rts-safefetch --ca-file $net/cert.pem $scheme://site.test/"
        check_all "fetch-$scheme" ".status == 200 and (.text | length) == $(wc -c <"$net/page")"
        report_ratio "a fetch over $scheme / curl" "fetch-$scheme" "curl-$scheme" '<=' 1.2
    done
}

bench_safefetch
