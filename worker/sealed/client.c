/*
 * Just enough HTTP for a broker, which answers once with a length and closes. libcurl would take
 * longer to load than the rest of a turn. The turn's deadline is kept from outside.
 */
#include "client.h"

#include "base/io.h"

static int send_request(int fd, const char *route, jv body)
{
    AUTO_BUF request = { 0 };
    AUTO_BUF text = { 0 };
    json_dump(&text, body);
    buf_printf(&request,
               "POST %s HTTP/1.1\r\n"
               "host: broker\r\n"
               "content-type: application/json\r\n"
               "content-length: %zu\r\n"
               "authorization: Bearer " RTS_DUMMY_KEY "\r\n\r\n",
               route, text.len);
    buf_add(&request, buf_span(&text));
    return io_write_all(fd, buf_span(&request), NO_DEADLINE);
}

int client_post(const char *socket_path, const char *route, jv body, jv *ret)
{
    AUTO_BUF response = { 0 };
    AUTO_CLOSE int fd = io_unix_connect(socket_path, 0);
    if (fd < 0 || send_request(fd, route, body) < 0 ||
        io_read_all(fd, RTS_MAX_BROKER_ANSWER_BYTES + KIB(1), NO_DEADLINE, &response) < 0)
        return -EIO;
    const char *blank_line = strstr(buf_str(&response), "\r\n\r\n");
    if (!blank_line || !str_after(response.data, "HTTP/1.1 200 "))
        return str_after(response.data, "HTTP/1.1 413 ") ? -EMSGSIZE : -EIO;
    json_replace_take(ret, json_parse_or_absent(span_from(buf_span(&response),
                                                          (size_t)(blank_line - response.data))));
    return json_kind(*ret) == JSON_OBJECT ? 0 : -EIO;
}
