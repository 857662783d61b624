/* Collects the header lines that libcurl has framed. Distrusts the server. */
#include "response.h"

#include "bounds.h"

#include "base/text.h"

#include <ctype.h>

void response_free(struct response *response)
{
    buf_free(&response->status_text);
    jv_free(response->headers);
    jv_free(response->cookies);
    buf_free(&response->location);
    buf_free(&response->body);
    buf_free(&response->field);
    *response = (struct response){ 0 };
}

static struct span after_word(struct span text)
{
    const char *space = memchr(text.data, ' ', text.len);
    return text_trim(span_from(text, space ? (size_t)(space - text.data) : text.len));
}

/* Forgets the headers of a 1xx answer that came before. */
static void start_answer(struct response *response, struct span line)
{
    struct response next = {
        .headers = jv_object(),
        .header_bytes = response->header_bytes,
        .header_lines = response->header_lines,
    };
    response_free(response);
    *response = next;

    struct span status = after_word(line);
    for (size_t i = 0; i < 3 && i < status.len && isdigit((unsigned char)status.data[i]); i++)
        response->status = 10 * response->status + (status.data[i] - '0');
    buf_add(&response->status_text, text_prefix(after_word(status), FETCH_MAX_STATUS_TEXT_BYTES));
}

static void store_field(struct response *response)
{
    AUTO_BUF field = { 0 };
    buf_move(&field, &response->field);
    size_t length = strcspn(buf_str(&field), ":");
    if (length == 0 || field.data[length] != ':')
        return;
    char *name = field.data;
    name[length] = '\0';
    text_lower_ascii(name);
    struct span value = text_trim(span_from(buf_span(&field), length + 1));

    bool repeated = json_has(response->headers, name);
    if (str_eq(name, "location") && !repeated)
        buf_add(&response->location, value);
    if (str_eq(name, "set-cookie"))
        json_push(&response->cookies, value);
    AUTO_BUF joined = { 0 };
    buf_add(&joined, json_get_text(response->headers, name));
    buf_add_str(&joined, repeated ? ", " : "");
    buf_add(&joined, value);
    json_set(&response->headers, name, buf_span(&joined));
}

int response_add_line(struct response *response, struct span line)
{
    response->header_bytes += line.len;
    if (response->header_bytes > FETCH_MAX_HEADER_BYTES ||
        ++response->header_lines > FETCH_MAX_HEADER_LINES)
        return -EFBIG;
    if (response->has_head) /* a trailer must not change what was judged */
        return 0;

    struct span content = text_trim(line);
    if (span_starts(line, " ") || span_starts(line, "\t")) {
        buf_add_char(&response->field, ' ');
        buf_add(&response->field, content);
        return 0;
    }
    store_field(response);
    if (span_starts(line, "\r") || span_starts(line, "\n"))
        response->has_head = response->status >= 200;
    else if (response->status < 200 && span_starts(line, "HTTP/"))
        start_answer(response, content);
    else
        buf_add(&response->field, content);
    return 0;
}

bool response_is_redirect(const struct response *response)
{
    int64_t status = response->status;
    return json_has(response->headers, "location") &&
           ((status >= 301 && status <= 303) || status == 307 || status == 308);
}

int64_t response_declared_bytes(const struct response *response)
{
    int64_t length = -1;
    if (response->status == 204 || response->status == 304) /* these have no body */
        return -1;
    const char *declared = json_get_str(response->headers, "content-length");
    return text_to_int(declared, 0, INT64_MAX, &length) == -ERANGE ? INT64_MAX : length;
}
