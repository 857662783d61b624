/* Pinning. Distrusts libcurl a little: it is told where to connect, and then held to it. */
#include "net/pin.h"

#include "net/transfer.h"

void pin_free(struct pin *pin)
{
    curl_slist_free_all(pin->connect_to);
    pin->connect_to = NULL;
}

static curl_socket_t open_pinned(void *context, curlsocktype purpose, struct curl_sockaddr *to)
{
    const struct pin *pin = context;
    struct address address;
    if (purpose != CURLSOCKTYPE_IPCXN || address_from_socket(&to->addr, &address) < 0 ||
        !address_equal(address, pin->address))
        return CURL_SOCKET_BAD;
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

int pin_transfer(CURL *easy, const struct url *url, struct address address, struct pin *pin,
                 struct rts_err *err)
{
    AUTO_FREE char *host = address_to_host(address);
    AUTO_FREE char *any_host_to_it = xasprintf("::%s:", host);
    pin->address = address;
    transfer_list_add(&pin->connect_to, any_host_to_it);
    if (curl_easy_setopt(easy, CURLOPT_CURLU, url->parsed) ||
        curl_easy_setopt(easy, CURLOPT_CONNECT_TO, pin->connect_to) ||
        curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_pinned) ||
        curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, pin) ||
        curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)RTS_CONNECT_TIMEOUT_MS))
        return rts_fail(err, RTS_SYSTEM, "cannot pin an address with %s", curl_version());
    return 0;
}

/* Not after a bad certificate: that is the host's answer, and the caller should hear it. */
bool pin_may_fall_back(CURLcode code)
{
    return code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT ||
           code == CURLE_SSL_CONNECT_ERROR || code == CURLE_SEND_ERROR ||
           code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING;
}
