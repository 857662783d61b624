/*
 * Turns --allow-host into an rts-egress, and its refusals into advice. The hosts in those refusals
 * are the command's own words, and a person may paste the advice into a shell.
 */
#include "proxy.h"

#include "bounds.h"

#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "launch/broker.h"
#include "net/address.h"

#include <inttypes.h>
#include <sys/socket.h>

enum { HTTP_PORT = 80, HTTPS_PORT = 443 };

/*
 * Cuts the port off HOST[:PORT], and returns it or NULL. An IPv6 address needs brackets to have
 * one.
 */
static const char *cut_port(char *host)
{
    char *colon = strrchr(host, ':');
    if (!colon || colon == host || (colon != strchr(host, ':') && colon[-1] != ']'))
        return NULL;
    *colon = '\0';
    return colon + 1;
}

/* Whether `host` means the same address whatever the DNS says. */
static bool parse_address(const char *host, struct address *ret)
{
    AUTO_FREE char *bare =
        xasprintf("%.*s", (int)strcspn(host + (*host == '['), "]"), host + (*host == '['));
    return address_parse(strcasecmp(bare, "localhost") == 0 ? "127.0.0.1" : bare, ret) == 0;
}

bool proxy_reaches_loopback(const struct options *options)
{
    AUTO_STRV hosts = { 0 };
    strv_extend(&hosts, strv_list(&options->hosts));
    strv_extend(&hosts, strv_list(&options->private_hosts));
    for (size_t i = 0; i < hosts.len; i++) {
        struct address address;
        AUTO_FREE char *host = xstrdup(hosts.items[i]);
        cut_port(host);
        if (parse_address(host, &address) && address_is_loopback(address))
            return true;
    }
    return false;
}

static int add_host(const char *given, bool may_be_private, jv *rules, jv *private_hosts,
                    struct rts_err *err)
{
    AUTO_FREE char *host = xstrdup(given);
    const char *digits = cut_port(host);
    int64_t port = 0;
    bool is_valid = !digits || text_to_int(digits, 1, UINT16_MAX, &port) == 0;
    if (!is_valid || !egress_is_host(host))
        return rts_fail(err, RTS_USAGE,
                        "\"%.300s\" is not a host to allow; write example.com, *.example.com or "
                        "example.com:8443, in ASCII and with no scheme or path",
                        given);
    jv rule = JSON_OBJECT_OF("host", host);
    JV_AUTO ports = jv_array();
    json_push(&ports, port);
    if (digits)
        json_set(&rule, "ports", ports);
    json_push_take(rules, rule);
    if (may_be_private || parse_address(host, &(struct address){ 0 }))
        json_push(private_hosts, host);
    return 0;
}

int proxy_open(const struct options *options, const char *run_dir, struct proxy *ret,
               struct rts_err *err)
{
    JV_AUTO rules = jv_array();
    JV_AUTO private_hosts = jv_array();
    for (size_t i = 0; i < options->hosts.len; i++)
        if (add_host(options->hosts.items[i], false, &rules, &private_hosts, err) < 0)
            return -1;
    for (size_t i = 0; i < options->private_hosts.len; i++)
        if (add_host(options->private_hosts.items[i], true, &rules, &private_hosts, err) < 0)
            return -1;
    *ret = (struct proxy){
        .socket_path = xasprintf("%s/egress.sock", run_dir),
        .reports = -1,
        .section = JSON_OBJECT_OF("rules", rules, "allowPrivate", private_hosts, "idleTimeoutMs",
                                  (int64_t)EXEC_PROXY_IDLE_MS),
    };
    ret->listener = io_unix_listen(ret->socket_path);
    if (ret->listener < 0)
        return rts_fail_errno(err, ret->listener, RTS_SYSTEM, "cannot listen on %s",
                              ret->socket_path);
    return 0;
}

int proxy_start(struct proxy *proxy, struct rts_err *err)
{
    AUTO_FREE char *program = path_installed("bin/rts-egress");
    AUTO_CLOSE int listener = fd_take(&proxy->listener);
    AUTO_CLOSE_PAIR int reports[2] = { -1, -1 };
    JV_AUTO text = json_dumped(proxy->section);
    AUTO_CLOSE int section = io_sealed_file(json_text(text));
    if (section < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, reports) < 0)
        return proc_fail_to_run(program, section < 0 ? section : -errno, err);

    AUTO_STRV env = { 0 };
    broker_environment(false, &env);
    struct proc_spec spec = {
        .argv = STR_LIST(program, "--for-exec"),
        .env = strv_list(&env),
        .cwd = "/",
        .fds = { section, -1, reports[1], [ORDER_CONTROL_FD] = -1, [ORDER_PEER_FD] = listener },
        .n_fds = ORDER_PEER_FD + 1,
        .keep = PROC_UNKEPT,
    };
    int r = proc_start(&spec, &proxy->proc);
    if (r < 0)
        return proc_fail_to_run(program, r, err);
    proxy->reports = fd_take(&reports[0]);
    return 0;
}

static char *advise(jv refusal)
{
    const char *host = json_get_text(refusal, "host").data;
    int64_t port = json_get_int(refusal, "port", 0);
    if (!egress_is_host(host) || strchr(host, '*'))
        return xasprintf("refused \"%.100s\", which is not a host's name", host);
    bool is_private = json_get_bool(refusal, "private");
    const char *quote = *host == '[' ? "'" : ""; /* brackets are a pattern to a shell */
    AUTO_FREE char *place = port == HTTP_PORT || port == HTTPS_PORT
                                ? xstrdup(host)
                                : xasprintf("%s:%" PRId64, host, port);
    return xasprintf("refused %s%s; to allow it, add --allow-%shost %s%s%s", place,
                     is_private ? ", whose address is not public" : "",
                     is_private ? "private-" : "", quote, place, quote);
}

const char *proxy_next_report(struct proxy *proxy)
{
    while (proxy->socket_path && proxy->reports >= 0) {
        char message[2 * RTS_MAX_MESSAGE_BYTES];
        ssize_t n = recv(proxy->reports, message, sizeof message - 1, MSG_DONTWAIT);
        if (n == 0)
            fd_close(&proxy->reports);
        if (n <= 0)
            break;
        message[n] = '\0';
        /* What is not a refusal is the proxy's complaint about a failure of its own. */
        JV_AUTO refusal = json_parse_or_absent(span_of(message));
        AUTO_FREE char *line = json_has(refusal, "host")
                                   ? advise(refusal)
                                   : xasprintf("%.*s", (int)strcspn(message, "\n"), message);
        if (proxy->said.len > EXEC_MAX_PROXY_REPORTS || str_in(line, strv_list(&proxy->said)))
            continue;
        strv_add(&proxy->said, proxy->said.len < EXEC_MAX_PROXY_REPORTS
                                   ? line
                                   : "further hosts were refused, and are not named");
        return proxy->said.items[proxy->said.len - 1];
    }
    return NULL;
}

void proxy_close(struct proxy *proxy)
{
    if (!proxy->socket_path)
        return;
    proc_end(&proxy->proc);
    fd_close(&proxy->listener);
    fd_close(&proxy->reports);
    jv_free(proxy->section);
    strv_free(&proxy->said);
    free(proxy->socket_path);
}
