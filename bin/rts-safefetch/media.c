/* Tells text from bytes, and finds its charset. Distrusts the header and the body. */
#include "media.h"

#include "bounds.h"
#include "charset.h"

#include "base/text.h"

#include <fnmatch.h>
#include <sys/param.h>

#define SPACE " \t\r\n\f"

/* The first match decides. Any other type is text if its body is. */
static const struct {
    const char *pattern;
    enum media media;
} types[] = {
    { "text/html", MEDIA_HTML },        { "application/xhtml+xml", MEDIA_HTML },
    { "*[/+]xml", MEDIA_XML },          { "text/*", MEDIA_TEXT },
    { "*[/+]json", MEDIA_TEXT },        { "*[/-]javascript", MEDIA_TEXT },
    { "application/pdf", MEDIA_BYTES }, { "image/*", MEDIA_BYTES },
    { "audio/*", MEDIA_BYTES },         { "video/*", MEDIA_BYTES },
};

/* The start of `text` as a C string in lower case, to search in. */
static char *lowered(struct span text)
{
    char *copy = xasprintf("%.*s", (int)MIN(text.len, (size_t)FETCH_CHARSET_SCAN_BYTES), text.data);
    text_lower_ascii(copy);
    return copy;
}

static bool looks_like_html(struct span body)
{
    AUTO_FREE char *start = lowered(text_trim(text_prefix(body, KIB(1))));
    return str_after(start, "<!doctype html") || str_after(start, "<html");
}

/* The known charset that `text` gives as key=LABEL, with or without quotes, or NULL. */
static const char *named_by(const char *text, const char *key)
{
    while ((text = strstr(text, key))) {
        text += strlen(key);
        text += strspn(text, SPACE);
        if (*text != '=')
            continue;
        text += 1 + strspn(text + 1, SPACE "\"'");
        return charset_find((struct span){ text, strcspn(text, SPACE "\"';,/?") });
    }
    return NULL;
}

enum media media_of(struct span content_type, struct span body)
{
    AUTO_FREE char *type = lowered(content_type);
    const char *charset = named_by(type, "charset");
    type[strcspn(type, ";," SPACE)] = '\0';
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        if (fnmatch(types[i].pattern, type, 0) == 0)
            return types[i].media;
    if (!*type && looks_like_html(body))
        return MEDIA_HTML;
    /* Some servers add a charset to every type, so the label alone does not make it text. */
    if (body.len > 0 && memchr(body.data, '\0', body.len))
        return MEDIA_BYTES;
    bool is_legacy =
        charset && !str_after(charset, "UTF-") && !str_eq(type, "application/octet-stream");
    return text_is_utf8(body) || is_legacy ? MEDIA_TEXT : MEDIA_BYTES;
}

/* Runs before any parser can, so like a browser's first scan it knows only tags and comments. */
static const char *declared_in(enum media media, struct span body)
{
    AUTO_FREE char *start = lowered(body);
    const char *charset = NULL;
    for (char *rest = start; !charset && rest && (rest = strchr(rest, '<'));) {
        if (str_after(rest, "<!--")) {
            rest = strstr(rest, "-->");
        } else if (str_after(rest, "<?xml")) {
            charset = named_by(strsep(&rest, ">"), "encoding");
        } else if (media == MEDIA_HTML && str_after(rest, "<meta")) {
            charset = named_by(strsep(&rest, ">"), "charset");
        } else {
            rest++;
        }
    }
    /* We have just read it as ASCII, so it is not UTF-16, whatever it says. */
    return str_after(charset, "UTF-16") ? NULL : charset;
}

int media_to_utf8(enum media media, struct span content_type, struct buf *body, struct rts_err *err)
{
    AUTO_FREE char *type = lowered(content_type);
    struct span bytes = buf_span(body);
    const char *charset = charset_take_mark(&bytes) ?: named_by(type, "charset");
    if (!charset && media != MEDIA_TEXT)
        charset = declared_in(media, bytes);

    AUTO_BUF text = { 0 };
    int r = charset_convert(charset ?: "UTF-8", bytes, &text);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "the C library cannot convert %s", charset);
    buf_move(body, &text);
    return 0;
}
