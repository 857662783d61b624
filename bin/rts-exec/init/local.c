/*
 * No value of NO_PROXY makes every client reach [::1] or 127.0.0.2 directly, so this connects the
 * ones that ask the proxy. It decides nothing about access: it runs inside the sandbox's network,
 * where it can reach only what the command can. What it does not recognise goes to the proxy.
 */
#include "local.h"

#include "contract.h"

#include "base/text.h"
#include "net/address.h"

#include <poll.h>
#include <sys/socket.h>

/* A connection on loopback is accepted or refused at once, unless the server's backlog is full. */
enum { HTTP_PORT = 80, CONNECT_TIMEOUT_MS = 1000 };

static int connect_to_address(const char *host, int64_t port)
{
    struct address address;
    if (address_parse(host, &address) < 0)
        return -1;
    struct sockaddr_storage to;
    socklen_t length = address_to_socket(address, (uint16_t)port, &to);
    AUTO_CLOSE int fd = socket(to.ss_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct pollfd connected = { .fd = fd, .events = POLLOUT };
    if (fd < 0 || (connect(fd, (struct sockaddr *)&to, length) < 0 && errno != EINPROGRESS) ||
        poll(&connected, 1, CONNECT_TIMEOUT_MS) != 1 || connected.revents != POLLOUT)
        return -1;
    return fd_take(&fd);
}

static int connect_to(struct span authority)
{
    AUTO_FREE char *copy = xasprintf("%.*s", (int)authority.len, authority.data);
    char *rest = copy + (*copy == '[');
    const char *host = strsep(&rest, *copy == '[' ? "]" : ":");
    int64_t port = HTTP_PORT;
    if ((rest && *rest && text_to_int(rest + (*rest == ':'), 1, UINT16_MAX, &port) < 0) ||
        port == INIT_PROXY_PORT)
        return -1;
    if (!str_eq(host, "localhost"))
        return connect_to_address(host, port);
    int fd = connect_to_address("127.0.0.1", port);
    return fd < 0 ? connect_to_address("::1", port) : fd;
}

int local_connect(int client, char *request, size_t *ret_skip)
{
    static const char opened[] = "HTTP/1.1 200 Connection Established\r\n\r\n";
    const char *head_end = strstr(request, "\r\n\r\n");
    size_t method = strcspn(request, " ");
    const char *tunnel = head_end ? str_after(request, "CONNECT ") : NULL;
    const char *authority = tunnel ?: str_after(request + method, " http://");
    if (!authority)
        return -1;
    size_t length = strcspn(authority, " /");
    int server =
        tunnel || authority[length] == '/' ? connect_to((struct span){ authority, length }) : -1;
    if (server >= 0 && tunnel) {
        IGNORE(send(client, opened, strlen(opened), MSG_NOSIGNAL));
        *ret_skip = (size_t)(head_end - request) + strlen("\r\n\r\n");
    } else if (server >= 0) {
        /* "GET http://HOST/path" becomes "GET /path", by moving the method up to the path. */
        *ret_skip = strlen("http://") + length;
        memmove(request + *ret_skip, request, method + 1);
    }
    return server;
}
