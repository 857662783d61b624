/*
 * The one question that every container is preceded by, put to Docker's socket directly, since its
 * client takes as long to start as a whole turn under bwrap. Any trouble is left for the client to
 * meet and explain.
 */
#include "sandbox/engine.h"

#include "base/io.h"

jv engine_image_config(const struct engine *engine, const char *image, deadline_t deadline)
{
    if (engine->podman || !engine->socket || image[strspn(image, ALPHABET_ALNUM "_-.:/@")] ||
        strstr(image, ".."))
        return jv_invalid();
    /* Under HTTP/1.0 the body is not chunked, and ends with the connection. */
    AUTO_FREE char *request = xasprintf("GET /images/%s/json HTTP/1.0\r\n\r\n", image);
    AUTO_BUF response = { 0 };
    AUTO_CLOSE int fd = io_unix_connect(engine->socket);
    if (fd < 0 || io_write_all(fd, span_of(request), deadline) < 0 ||
        io_read_all(fd, RTS_MAX_ENGINE_ANSWER_BYTES, deadline, &response) < 0)
        return jv_invalid();
    const char *body = strstr(buf_str(&response), "\r\n\r\n");
    if (!body || !str_after(response.data, "HTTP/1.0 200 "))
        return jv_invalid();
    JV_AUTO described = json_parse_or_absent(span_of(body));
    return json_has_kind(described, "Config", JSON_OBJECT) ? jv_copy(json_peek(described, "Config"))
                                                           : jv_invalid();
}
