/*
 * libcurl parses; this file refuses what parsers disagree on, and writes each host the one way
 * that they all read alike. Distrusts the URL.
 */
#include "net/url.h"

#include "base/text.h"
#include "net/address.h"
#include "net/transfer.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <idn2.h>
#include <strings.h>

enum { MAX_HOST_BYTES = 254 }; /* DNS's limit, with the final dot */

#define invalid(err, ...) rts_fail_because(err, RTS_UNSAFE_URL, "invalid_url", __VA_ARGS__)

void url_free(struct url *url)
{
    curl_url_cleanup(url->parsed);
    free(url->text);
    free(url->host);
    free(url->origin);
    *url = (struct url){ 0 };
}

/* Escapes what people and servers leave raw. A backslash is a slash only to some parsers. */
static int escape(struct span text, struct buf *out, struct rts_err *err)
{
    for (size_t i = 0; i < text.len && text.data[i] != '#'; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c == 0x7F)
            return invalid(err, "the URL holds a control character");
        if (c > 0x7F || strchr(" \"<>\\`", c))
            buf_printf(out, "%%%02X", c);
        else
            buf_add_char(out, (char)c);
        if (out->len > RTS_MAX_FETCH_URL_BYTES)
            return invalid(err, "the URL is longer than %ld bytes", RTS_MAX_FETCH_URL_BYTES);
    }
    return 0;
}

static int check_scheme(const char *text, bool may_be_relative, struct rts_err *err)
{
    bool has_scheme =
        isalpha((unsigned char)*text) && text[strspn(text, ALPHABET_ALNUM "+.-")] == ':';
    if (has_scheme ? !strncasecmp(text, "http:", 5) || !strncasecmp(text, "https:", 6)
                   : may_be_relative)
        return 0;
    return rts_fail_because(err, RTS_UNSAFE_URL, has_scheme ? "scheme" : "invalid_url",
                            "the URL must start with http:// or https://");
}

static bool has_part(CURLU *parsed, CURLUPart part)
{
    AUTO_FREE char *value = transfer_url_part(parsed, part, 0);
    return value != NULL;
}

/* To a browser, a host whose last label is a number is an IPv4 address or nothing. */
static bool ends_in_number(const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *label = dot ? dot + 1 : name;
    const char *hex = str_after(label, "0x");
    return hex ? !hex[strspn(hex, ALPHABET_HEX)] : str_is_made_of(label, ALPHABET_DIGITS);
}

static char *without_final_dot(const char *host)
{
    size_t length = strlen(host);
    return xasprintf("%.*s", (int)length - (length > 0 && host[length - 1] == '.'), host);
}

/* IDNA 2008 alone. libcurl would fall back to 2003, where "faß" is another host, "fass". */
static char *to_ascii(const char *host)
{
    char *name = xstrdup(host);
    bool ascii = true;
    for (char *c = name; *c; c++) {
        ascii &= isascii(*c);
        *c = (char)tolower((unsigned char)*c);
    }
    if (ascii)
        return name;
    free(name);
    int status = idn2_to_ascii_8z(host, &name, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL);
    return status == IDN2_OK ? name : NULL;
}

/* Numbers are read after IDNA, which makes 127.0.0.1 out of full-width digits. */
static int normalise_name(const char *host, char **ret, struct rts_err *err)
{
    AUTO_FREE char *name = to_ascii(host);
    if (!str_is_made_of(name, ALPHABET_LOWER ALPHABET_DIGITS "-_.") || *name == '.' ||
        strstr(name, "..") || strlen(name) > MAX_HOST_BYTES)
        return invalid(err, "the URL's host is not a valid name");

    AUTO_FREE char *bare = without_final_dot(name);
    struct in_addr ipv4;
    char dotted[INET_ADDRSTRLEN];
    if (!ends_in_number(bare))
        *ret = str_take(&name);
    else if (inet_aton(bare, &ipv4))
        *ret = xstrdup(inet_ntop(AF_INET, &ipv4, dotted, sizeof dotted));
    else
        return invalid(err, "the URL's host is not a valid IPv4 address");
    return 0;
}

static int normalise_host(struct url *url, struct rts_err *err)
{
    AUTO_FREE char *host = transfer_url_part(url->parsed, CURLUPART_HOST, 0);
    const char *ipv6 = str_after(host, "[");
    if (!ipv6) {
        if (normalise_name(host ?: "", &url->host, err) < 0)
            return -1;
        if (curl_url_set(url->parsed, CURLUPART_HOST, url->host, 0) != CURLUE_OK)
            return invalid(err, "the URL's host is not a valid name");
        return 0;
    }
    struct address address;
    url->host = xasprintf("%.*s", (int)strcspn(ipv6, "]"), ipv6);
    if (address_parse(url->host, &address) < 0)
        return invalid(err, "the URL's host is not a valid IPv6 address");
    return 0;
}

static int describe(struct url *url, struct rts_err *err)
{
    AUTO_FREE char *scheme = transfer_url_part(url->parsed, CURLUPART_SCHEME, 0);
    AUTO_FREE char *host = transfer_url_part(url->parsed, CURLUPART_HOST, 0);
    AUTO_FREE char *port = transfer_url_part(url->parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    url->text = transfer_url_part(url->parsed, CURLUPART_URL, CURLU_NO_DEFAULT_PORT);
    if (!scheme || !host || !port || !url->text || str_eq(port, "0"))
        return invalid(err, "the URL has no usable host and port");
    if (strlen(url->text) > RTS_MAX_FETCH_URL_BYTES)
        return invalid(err, "the URL is longer than %ld bytes", RTS_MAX_FETCH_URL_BYTES);
    AUTO_FREE char *bare = without_final_dot(host);
    url->origin = xasprintf("%s://%s:%s", scheme, bare, port);
    url->https = str_eq(scheme, "https");
    return 0;
}

int url_parse(struct span text, const struct url *base, struct url *ret, struct rts_err *err)
{
    AUTO_BUF escaped = { 0 };
    if (escape(text_trim(text), &escaped, err) < 0 ||
        check_scheme(buf_str(&escaped), base != NULL, err) < 0)
        return -1;

    AUTO_URL url = { .parsed = base ? curl_url_dup(base->parsed) : curl_url() };
    if (!url.parsed)
        out_of_memory();
    CURLUcode code =
        escaped.len ? curl_url_set(url.parsed, CURLUPART_URL, escaped.data, 0) : CURLUE_OK;
    if (code != CURLUE_OK)
        return invalid(err, "the URL is not valid: %s", curl_url_strerror(code));
    if (has_part(url.parsed, CURLUPART_USER) || has_part(url.parsed, CURLUPART_PASSWORD))
        return rts_fail_because(err, RTS_UNSAFE_URL, "credentials",
                                "the URL must not hold a user name or a password");
    if (has_part(url.parsed, CURLUPART_ZONEID))
        return rts_fail_because(err, RTS_UNSAFE_URL, "zone_id",
                                "the URL's address must not name an interface");
    if (normalise_host(&url, err) < 0 || describe(&url, err) < 0)
        return -1;
    url_free(ret);
    *ret = url;
    url = (struct url){ 0 };
    return 0;
}
