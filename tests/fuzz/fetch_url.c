/* A URL and then a Location, a line each; then an operator's range. Nothing is looked up. */
#include "fuzz.h"

#include "../../bin/rts-safefetch/bounds.h"

#include "net/address.h"
#include "net/url.h"

#include <arpa/inet.h>

/* What we hand on must mean the same to whoever parses it next. */
static void check_url(const struct url *url)
{
    for (const char *c = url->text; *c; c++)
        REQUIRE(*c > ' ' && *c < 0x7F && *c != '#' && *c != '\\');
    REQUIRE(strlen(url->text) <= RTS_MAX_FETCH_URL_BYTES);
    const char *authority = str_after(url->text, url->https ? "https://" : "http://");
    REQUIRE(authority && authority[strcspn(authority, "/@%?")] == '/');
    REQUIRE(str_after(authority + (*authority == '['), url->host));

    /* The resolver reads many spellings as an address; the policy must see each as one too. */
    struct in_addr ipv4;
    struct address address;
    REQUIRE(!inet_aton(url->host, &ipv4) || address_parse(url->host, &address) == 0);

    struct rts_err err = { 0 };
    AUTO_URL again = { 0 };
    REQUIRE(url_parse(span_of(url->text), NULL, &again, &err) == 0);
    REQUIRE(str_eq(again.host, url->host) && str_eq(again.origin, url->origin));
}

static void check_range(const char *cidr)
{
    struct rts_err err = { 0 };
    AUTO_ADDRESS_POLICY policy = { 0 };
    if (address_policy_allow(&policy, cidr, &err) < 0)
        return;
    struct address first = policy.allowed[0].first, loopback;
    REQUIRE(!address_refusal(&policy, first));
    REQUIRE(address_parse("127.0.0.1", &loopback) == 0);
    REQUIRE(address_refusal(&policy, loopback) ||
            (IN6_IS_ADDR_V4MAPPED(&first.in6) && first.in6.s6_addr[12] <= 127));
}

static void fuzz(struct span input)
{
    struct rts_err err = { 0 };
    AUTO_URL url = { 0 };
    for (int hop = 0; hop < 2; hop++) {
        if (url_parse(fuzz_line(&input), url.parsed ? &url : NULL, &url, &err) == 0)
            check_url(&url);
        else
            REQUIRE(err.code == RTS_UNSAFE_URL && *err.reason);
    }
    AUTO_FREE char *cidr = fuzz_line_str(&input);
    check_range(cidr);
}
