/* The config's "egress" section. Hosts come out in the one form that the proxy compares. */
#include "base/text.h"
#include "net/address.h"
#include "plan/keys.h"
#include "plan/resolve.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_HOST_CHARS = 255, MAX_PREFIX_CHARS = 1024, MAX_HEADERS = 16 };
enum { PROXY_CALL_TIMEOUT_MS = 60000 }; /* to look a host up, or to connect to it */

bool egress_is_hop_header(const char *name)
{
    static const char *const names[] = {
        "connection",
        "content-length",
        "expect",
        "host",
        "http2-settings",
        "keep-alive",
        "proxy-connection",
        "proxy-authenticate",
        "proxy-authorization",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    };
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

bool egress_rule_is_for(const struct egress_rule *rule, const char *channel)
{
    return channel ? str_in(channel, rule->channels) : !rule->channels;
}

const char *egress_rule_asks_host(const struct egress_rule *rule)
{
    LIST_EACH(header, rule->headers)
        if (header->secret.source == SECRET_HOST)
            return header->name;
    return NULL;
}

/* Over TLS, whoever answers on another port must still have the host's certificate. */
void egress_warn_of_rules(const struct plan *plan, struct rts_err *err)
{
    LIST_EACH(rule, plan->egress.rules)
        if (rule->allows_http && rule->ports.len == 0 && rule->headers.len > 0)
            rts_warn(err,
                     "egress.rules[%td]: its headers go over plain HTTP to whoever listens on any "
                     "port of %s; list its ports",
                     rule - plan->egress.rules.items, rule->host);
}

static void change_case(jv *value, int (*change)(int))
{
    AUTO_BUF text = { 0 };
    buf_add(&text, text_trim(json_text(*value)));
    for (size_t i = 0; i < text.len; i++)
        text.data[i] = (char)change((unsigned char)text.data[i]);
    json_replace_take(value, json_string(buf_span(&text)));
}

/* A last label of digits would make it an address to some parsers, and a name to others. */
static bool is_name(const char *name)
{
    const char *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;
    return !name[strspn(name, ALPHABET_LOWER ALPHABET_DIGITS "-_.")] && *name != '.' &&
           !strstr(name, "..") && last[strspn(last, ALPHABET_DIGITS)];
}

static int refine_host(jv *value, struct rts_err *err)
{
    change_case(value, tolower);
    AUTO_FREE char *copy = xstrdup(json_str(*value));
    char *host = copy;
    size_t length = strlen(host);
    bool bracketed = *host == '[' && host[length - 1] == ']';
    if (bracketed || (length > 0 && host[length - 1] == '.'))
        host[length - 1] = '\0';

    struct address address;
    if (address_parse(host + bracketed, &address) == 0) {
        AUTO_FREE char *normal = address_to_host(address);
        json_replace_take(value, json_from_str(normal));
        return 0;
    }
    json_replace_take(value, json_from_str(host));
    return field_require(is_name(str_after(host, "*.") ?: host),
                         "must be a host such as api.example.com, *.example.com or an address, in "
                         "ASCII (xn--) and with no scheme, port or path",
                         err);
}

static int refine_private(jv *value, struct rts_err *err)
{
    const char *text = json_str(*value);
    if (!strchr(text, '/') || strstr(text, "://"))
        return refine_host(value, err);
    AUTO_ADDRESS_POLICY trial = { 0 };
    return address_policy_allow(&trial, text, err);
}

static int refine_method(jv *value, struct rts_err *err)
{
    change_case(value, toupper);
    const char *method = json_str(*value);
    return field_require(*method && !method[strspn(method, ALPHABET_ALNUM "-")] &&
                             !str_eq(method, "CONNECT"),
                         "must be one method such as GET, and not CONNECT", err);
}

static int refine_path_prefix(jv *value, struct rts_err *err)
{
    const char *path = json_str(*value);
    return field_require(*path == '/' && !path[strspn(path, ALPHABET_ALNUM "/-._~%!$&'()+,=:@")] &&
                             !strstr(path, "/.."),
                         "must be a path as it is written in a URL, starting with / and with no "
                         "query, * or ..",
                         err);
}

static bool is_printable(const char *text)
{
    while (text && *text >= ' ' && *text <= '~')
        text++;
    return text && !*text;
}

/* A secret, with the text that goes in front of it. */
static int refine_header_value(jv *value, struct rts_err *err)
{
    JV_AUTO prefix = jv_copy(json_peek(*value, "prefix"));
    if (json_kind(prefix) != JSON_ABSENT)
        json_delete(value, "prefix");
    if (config_refine_secret(value, err) < 0)
        return -1;
    if (json_kind(prefix) <= JSON_NULL)
        return 0;
    json_set(value, "prefix", prefix);
    return field_require(is_printable(json_str(prefix)) && json_size(prefix) <= MAX_PREFIX_CHARS,
                         "prefix: must be one short line of printable ASCII", err);
}

int config_refine_headers(jv *headers, struct rts_err *err)
{
    JV_AUTO seen = jv_object();
    JSON_EACH(it, *headers) {
        JV_AUTO name = jv_copy(json_str(it.key) ? it.key : jv_null());
        if (!json_str(name) || config_refine_header_name(&name, err) < 0)
            return rts_fail(err, RTS_BAD_REQUEST,
                            "each key must be a header's name, such as authorization");
        change_case(&name, tolower);
        if (egress_is_hop_header(json_str(name)))
            return rts_fail(err, RTS_BAD_REQUEST, "cannot set %s, which rts decides",
                            json_str(name));
        if (json_has(seen, json_str(name)))
            return rts_fail(err, RTS_BAD_REQUEST, "has %s twice", json_str(name));
        json_set(&seen, json_str(name), jv_true());
    }
    return 0;
}

static const struct field host = { .type = F_STRING, .max = MAX_HOST_CHARS, .refine = refine_host };
static const struct field private_host = { .type = F_STRING,
                                           .max = MAX_HOST_CHARS,
                                           .refine = refine_private };
static const struct field header = { .type = F_ANY, .refine = refine_header_value };
static const struct field port = { .type = F_INT, .min = 1, .max = UINT16_MAX };
static const struct field method = { .type = F_STRING, .refine = refine_method };
static const struct field channel = { .type = F_STRING, .refine = channel_refine };

static const struct field rule_keys[] = {
    { "host", F_STRING, .required = true, .max = MAX_HOST_CHARS, .refine = refine_host },
    { "headers", F_OBJECT, .max = MAX_HEADERS, .item = &header, .refine = config_refine_headers },
    { "ports", F_ARRAY, .min = 1, .item = &port },
    { "allowHttp", F_BOOL, .fallback = "false" },
    { "methods", F_ARRAY, .min = 1, .item = &method },
    { "pathPrefix", F_STRING, .max = MAX_PREFIX_CHARS, .refine = refine_path_prefix },
    { "channels", F_ARRAY, .item = &channel },
    { 0 },
};

static const struct field rule = { .type = F_OBJECT, .fields = rule_keys };

const struct field config_egress_keys[] = {
    { "allow", F_ARRAY, .item = &host, .fallback = "[]" },
    { "allowPrivate", F_ARRAY, .item = &private_host, .fallback = "[]" },
    { "rules", F_ARRAY, .item = &rule, .fallback = "[]" },
    { "maxConnections", F_INT, .min = 1, .max = 4096, .fallback = "128" },
    { "idleTimeoutMs", F_INT, .min = 100, .max = 3600000, .fallback = "120000" },
    { 0 },
};

static void resolve_rule(struct plan *plan, jv entry, struct egress_rule *into)
{
    *into = (struct egress_rule){
        .host = json_get_str(entry, "host"),
        .path_prefix = json_get_str(entry, "pathPrefix"),
        .methods = resolve_strings(plan, entry, "methods"),
        .channels = resolve_strings(plan, entry, "channels"),
        .allows_http = json_get_bool(entry, "allowHttp"),
    };
    PLAN_LIST(plan, into->ports, json_len(json_peek(entry, "ports")));
    JSON_EACH(it, json_peek(entry, "ports"))
        into->ports.items[it.index] = json_int(it.value, 0);
    PLAN_LIST(plan, into->headers, json_len(json_peek(entry, "headers")));
    JSON_EACH(it, json_peek(entry, "headers"))
        into->headers.items[it.index] =
            (struct egress_header){ json_str(it.key), json_get_text(it.value, "prefix").data,
                                    resolve_secret(plan, it.value) };
}

void resolve_egress(struct plan *plan, jv section)
{
    plan->egress = (struct egress_plan){
        .allow = resolve_strings(plan, section, "allow"),
        .allow_private = resolve_strings(plan, section, "allowPrivate"),
        .max_connections = json_get_int(section, "maxConnections", 0),
        .idle_timeout_ms = json_get_int(section, "idleTimeoutMs", 0),
    };
    PLAN_LIST(plan, plan->egress.rules, json_len(json_peek(section, "rules")));
    JSON_EACH(it, json_peek(section, "rules"))
        resolve_rule(plan, it.value, &plan->egress.rules.items[it.index]);
}

bool egress_is_host(const char *text)
{
    JV_AUTO value = json_from_str(text);
    return field_check(value, &host, &value, &(struct rts_err){ 0 }) == 0;
}

int plan_make_proxy(jv section, struct plan *ret, struct rts_err *err)
{
    if (fields_check(section, config_egress_keys, &ret->config, err) < 0)
        return -1;
    resolve_egress(ret, ret->config);
    ret->job.call_timeout_ms = PROXY_CALL_TIMEOUT_MS;
    return 0;
}
