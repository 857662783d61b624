/*
 * rts-safefetch: fetches one public URL. The flags come from the operator and are trusted. The
 * request on stdin may come from a model, and is not.
 */
#include "bounds.h"
#include "fetch.h"
#include "output.h"
#include "reply.h"

#include "cli/cli.h"
#include "json/fields.h"

#include <inttypes.h>

static struct fetch fetch = {
    .hop.max_bytes = FETCH_BODY_BYTES,
    .max_redirects = FETCH_REDIRECTS,
};

static struct {
    bool check, describe, base64, readable, stdin_headers;
    int64_t timeout_ms;
    struct page page;
    const char *header_origin, *output;
    struct strv headers, allowed;
} options = { .timeout_ms = FETCH_TIMEOUT_MS };

static const struct cli_option option_table[] = {
    { "check", NULL, "only say whether the URL is public; connect to nothing",
      .flag = &options.check },
    { "describe", NULL, "print the tool's description, for a model", .flag = &options.describe },
    { "readable", NULL, "turn HTML into plain text with its links", .flag = &options.readable },
    { "base64", NULL, "give the body's bytes, even if it is text", .flag = &options.base64 },
    { "output", "FILE", "save the body in FILE", .string = &options.output },
    { "page-bytes", "N", "fit the result in a tool's maxResultBytes of N, in pages",
      .integer = &options.page.max_bytes, .min = FETCH_MIN_PAGE_BYTES,
      .max = FETCH_MAX_PAGE_BYTES },
    { "max-bytes", "N", "the largest body, on the wire and decoded (5 MiB)",
      .integer = &fetch.hop.max_bytes, .min = 1, .max = FETCH_MAX_BODY_BYTES },
    { "timeout-ms", "N", "the time for everything, DNS included (60000)",
      .integer = &options.timeout_ms, .min = 1, .max = FETCH_MAX_TIMEOUT_MS },
    { "max-redirects", "N", "how many redirects to follow (5)", .integer = &fetch.max_redirects,
      .max = FETCH_MAX_REDIRECTS },
    { "no-follow", NULL, "give a redirect as the result", .flag = &fetch.no_follow },
    { "header", "HEADER", "send \"NAME: VALUE\", or NAME@FILE; may be repeated",
      .list = &options.headers },
    { "header-origin", "ORIGIN", "the only origin that gets the headers",
      .string = &options.header_origin },
    { "stdin-headers", NULL, "accept \"headers\" in the request; not for a model's input",
      .flag = &options.stdin_headers },
    { "ca-file", "FILE", "also trust these certificate authorities", .string = &fetch.hop.ca_file },
    { "allow-cidr", "RANGE", "treat this range as public; may be repeated",
      .list = &options.allowed },
    { "allow-downgrade", NULL, "follow a redirect from HTTPS to HTTP",
      .flag = &fetch.allow_downgrade },
    { 0 },
};

static const struct cli_program program = {
    .name = "rts-safefetch",
    .usage = "[OPTION]... URL\n[OPTION]... < REQUEST\n--describe [OPTION]...",
    .about = "Fetch one public URL, and never a private address. The request is\n"
             "  {\"url\":\"https://example.com/\"}",
    .options = option_table,
    .max_operands = 1,
};

static int refine_headers(jv *headers, struct rts_err *err)
{
    (void)headers;
    return options.stdin_headers ? 0 : rts_fail(err, RTS_BAD_REQUEST, "needs --stdin-headers");
}

static const struct field request_fields[] = {
    { "url", F_TEXT, .required = true },
    { "offset", F_INT, .min = 0 },
    { "headers", F_OBJECT, .item = &(const struct field){ .type = F_TEXT },
      .refine = refine_headers },
    { 0 },
};

static const char description[] =
    "{\"ok\":true,\"tools\":[{\"name\":\"fetch\","
    "\"description\":\"Read a public web page. For more of it, pass its nextOffset as offset.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"url\"],"
    "\"properties\":{\"url\":{\"type\":\"string\"},\"offset\":{\"type\":\"integer\"}}}}]}";

static int apply_options(struct rts_err *err)
{
    if (options.base64 && options.readable)
        return rts_fail(err, RTS_USAGE, "--base64 and --readable exclude each other");
    if (options.output && (options.check || options.base64 || options.page.max_bytes))
        return rts_fail(err, RTS_USAGE, "--output excludes --check, --base64 and --page-bytes");
    if (options.output && output_check(options.output, err) < 0)
        return -1;
    if (fetch.hop.ca_file && access(fetch.hop.ca_file, R_OK) < 0)
        return rts_fail_errno(err, -errno, RTS_USAGE, "--ca-file %s", fetch.hop.ca_file);
    for (size_t i = 0; i < options.allowed.len; i++)
        if (address_policy_allow(&fetch.policy, options.allowed.items[i], err) < 0)
            return rts_blame(err, RTS_USAGE, "--allow-cidr");
    fetch.form = options.readable                   ? FORM_READABLE
                 : options.base64 || options.output ? FORM_BYTES
                                                    : FORM_TEXT_OR_BYTES;
    fetch.hop.show_progress = options.output && isatty(STDERR_FILENO);
    return headers_from_options(&fetch.headers, options.header_origin, &options.headers,
                                deadline_in(options.timeout_ms), err);
}

static int read_request(struct url *url, struct rts_err *err)
{
    JV_AUTO request = jv_invalid();
    if (cli_read_request(RTS_MAX_REQUEST_BYTES, &request, err) < 0 ||
        fields_check(request, request_fields, &request, err) < 0 ||
        headers_from_request(&fetch.headers, json_peek(request, "headers"), err) < 0)
        return -1;
    options.page.offset = json_get_int(request, "offset", 0);
    if (options.page.offset && options.output)
        return rts_fail(err, RTS_BAD_REQUEST, "offset: a body is saved whole");
    return url_parse(json_get_text(request, "url"), NULL, url, err);
}

static int check(const struct url *url, jv *reply, struct rts_err *err)
{
    struct vetted vetted;
    if (resolve_vetted(url->host, &fetch.policy, fetch.hop.deadline, &vetted, err) < 0)
        return -1;
    json_replace_take(reply, JSON_OBJECT_OF("ok", jv_true(), "url", url->text));
    return 0;
}

static int save(const struct response *response, jv *reply, struct rts_err *err)
{
    /* An error page must not take the place of a good file. */
    if (response->status >= 300)
        return rts_fail_because(err, RTS_UPSTREAM, "status",
                                "the server answered %" PRId64 ", so nothing was saved",
                                response->status);
    if (output_save(options.output, buf_span(&response->body), err) < 0)
        return -1;
    json_set(reply, "bytes", response->body.len);
    return 0;
}

static int get(struct url *url, jv *reply, struct rts_err *err)
{
    AUTO_RESPONSE response = { 0 };
    int r = fetch_run(&fetch, url, &response, err);
    if (response.status)
        json_replace_take(reply, reply_head(url->text, &response, options.page));
    if (r == 0)
        r = options.output ? save(&response, reply, err)
                           : reply_add_body(reply, buf_span(&response.body), response.is_text,
                                            options.page, err);
    if (r < 0 && options.page.max_bytes) /* a long URL could push the error off the page */
        json_replace_take(reply, json_pick(*reply, STR_LIST("status")));
    return r;
}

static int serve(const char *operand, jv *reply, struct rts_err *err)
{
    AUTO_URL url = { 0 };
    if (apply_options(err) < 0)
        return -1;
    if (options.describe && operand)
        return rts_fail(err, RTS_USAGE, "--describe takes no URL");
    if (options.describe)
        return json_parse(span_of(description), NULL, reply, err);
    if ((operand ? url_parse(span_of(operand), NULL, &url, err) : read_request(&url, err)) < 0)
        return -1;
    fetch.hop.deadline = deadline_in(options.timeout_ms);
    return options.check ? check(&url, reply, err) : get(&url, reply, err);
}

int main(int argc, char **argv)
{
    struct rts_err err = { 0 };
    AUTO_STRV operands = { 0 };
    JV_AUTO reply = jv_invalid();
    int r = cli_start(&program, argc, argv, &operands, &err);
    if (r == 0)
        r = serve(strv_list(&operands)[0], &reply, &err);
    return cli_finish(r, reply, &err);
}
