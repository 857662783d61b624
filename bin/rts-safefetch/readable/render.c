/* Walks gumbo's tree and writes its text, with each link's target after it. Distrusts the page. */
#include "render.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

/* What must come before the next word. Of two that meet, the larger stays. */
enum gap { GAP_NONE, GAP_SPACE, GAP_LINE, GAP_PARAGRAPH };
static const char *const gap_text[] = { "", " ", "\n", "\n\n" };

static const struct style {
    enum gap gap; /* before and after */
    char marker[8];
    bool hidden, verbatim;
} styles[GUMBO_TAG_LAST + 1] = {
    [GUMBO_TAG_SCRIPT] = { .hidden = true },
    [GUMBO_TAG_STYLE] = { .hidden = true },
    [GUMBO_TAG_SVG] = { .hidden = true },
    [GUMBO_TAG_IFRAME] = { .hidden = true },
    [GUMBO_TAG_NOEMBED] = { .hidden = true },
    [GUMBO_TAG_NOFRAMES] = { .hidden = true },
    [GUMBO_TAG_DATALIST] = { .hidden = true },

    [GUMBO_TAG_H1] = { GAP_PARAGRAPH, "# " },
    [GUMBO_TAG_H2] = { GAP_PARAGRAPH, "## " },
    [GUMBO_TAG_H3] = { GAP_PARAGRAPH, "### " },
    [GUMBO_TAG_H4] = { GAP_PARAGRAPH, "#### " },
    [GUMBO_TAG_H5] = { GAP_PARAGRAPH, "##### " },
    [GUMBO_TAG_H6] = { GAP_PARAGRAPH, "###### " },
    [GUMBO_TAG_PRE] = { GAP_PARAGRAPH, .verbatim = true },
    [GUMBO_TAG_TITLE] = { GAP_PARAGRAPH },
    [GUMBO_TAG_P] = { GAP_PARAGRAPH },
    [GUMBO_TAG_BLOCKQUOTE] = { GAP_PARAGRAPH },
    [GUMBO_TAG_TABLE] = { GAP_PARAGRAPH },
    [GUMBO_TAG_HR] = { GAP_PARAGRAPH },

    [GUMBO_TAG_LI] = { GAP_LINE, "- " },
    [GUMBO_TAG_ADDRESS] = { GAP_LINE },
    [GUMBO_TAG_ARTICLE] = { GAP_LINE },
    [GUMBO_TAG_ASIDE] = { GAP_LINE },
    [GUMBO_TAG_BR] = { GAP_LINE },
    [GUMBO_TAG_CAPTION] = { GAP_LINE },
    [GUMBO_TAG_CENTER] = { GAP_LINE },
    [GUMBO_TAG_DD] = { GAP_LINE },
    [GUMBO_TAG_DETAILS] = { GAP_LINE },
    [GUMBO_TAG_DIV] = { GAP_LINE },
    [GUMBO_TAG_DT] = { GAP_LINE },
    [GUMBO_TAG_FIELDSET] = { GAP_LINE },
    [GUMBO_TAG_FIGCAPTION] = { GAP_LINE },
    [GUMBO_TAG_FIGURE] = { GAP_LINE },
    [GUMBO_TAG_FOOTER] = { GAP_LINE },
    [GUMBO_TAG_FORM] = { GAP_LINE },
    [GUMBO_TAG_HEADER] = { GAP_LINE },
    [GUMBO_TAG_LEGEND] = { GAP_LINE },
    [GUMBO_TAG_MAIN] = { GAP_LINE },
    [GUMBO_TAG_NAV] = { GAP_LINE },
    [GUMBO_TAG_OL] = { GAP_LINE },
    [GUMBO_TAG_SECTION] = { GAP_LINE },
    [GUMBO_TAG_SUMMARY] = { GAP_LINE },
    [GUMBO_TAG_TR] = { GAP_LINE },
    [GUMBO_TAG_UL] = { GAP_LINE },

    [GUMBO_TAG_BUTTON] = { GAP_SPACE },
    [GUMBO_TAG_OPTION] = { GAP_SPACE },
};

enum { MAX_LIST_DEPTH = 32, MAX_CELL_BYTES = 1024 };

struct writer {
    struct buf *out;
    struct url *base;
    bool has_base;
    enum gap gap;
    char marker[24];       /* waits for a word, so that an empty item leaves nothing */
    size_t verbatim;       /* how many <pre> are open */
    const GumboNode *cell; /* an open cell that stays on its row's line */
    /* The next item's number in each open list, or -1 for a bullet. Deeper ones share the last. */
    int64_t numbers[MAX_LIST_DEPTH];
    size_t lists;
};

static void want_gap(struct writer *writer, enum gap gap)
{
    writer->gap = MAX(writer->gap, writer->cell && gap > GAP_SPACE ? GAP_SPACE : gap);
}

static void start_word(struct writer *writer)
{
    if (writer->out->len > 0)
        buf_add_str(writer->out, gap_text[writer->gap]);
    buf_add_str(writer->out, writer->marker);
    writer->gap = GAP_NONE;
    writer->marker[0] = '\0';
}

/* Controls, soft hyphens, and the tag characters that hide text from people but not from models. */
static bool is_invisible(uint32_t c)
{
    return (c < ' ' && c != '\n' && c != '\t') || (c >= 0x7F && c < 0xA0) || c == 0xAD ||
           (c >= 0xE0000 && c <= 0xE007F);
}

static void write_text(struct writer *writer, const char *text)
{
    for (struct span rest = span_of(text); rest.len > 0;) {
        uint32_t c = TEXT_REPLACEMENT;
        rest = span_from(rest, text_decode(rest, &c) ?: 1);
        if (!writer->verbatim && (c == 0xA0 || (c < 0x80 && isspace((int)c)))) {
            want_gap(writer, GAP_SPACE);
        } else if (!is_invisible(c)) {
            start_word(writer);
            text_encode(writer->out, c);
        }
    }
}

static const char *attribute(const GumboElement *element, const char *name)
{
    const GumboAttribute *found = gumbo_get_attribute(&element->attributes, name);
    return found ? found->value : NULL;
}

/* Pages wrap long URLs, and browsers leave out the line breaks and tabs. */
static int parse_href(const struct writer *writer, const char *href, struct url *ret)
{
    struct rts_err ignored = { 0 };
    AUTO_BUF joined = { 0 };
    for (; *href; href++)
        if (!strchr("\t\r\n", *href))
            buf_add_char(&joined, *href);
    return url_parse(buf_span(&joined), writer->base, ret, &ignored);
}

/* Only what could be fetched next: no javascript:, and no jump within the page. */
static void write_link(struct writer *writer, const char *href)
{
    AUTO_URL target = { 0 };
    if (!href || *href == '#' || parse_href(writer, href, &target) < 0)
        return;
    /* Beside the link's text, even if that was a block. */
    enum gap after = writer->gap;
    writer->gap = *writer->marker ? after : GAP_SPACE;
    start_word(writer);
    buf_printf(writer->out, "<%s>", target.text);
    writer->gap = after;
}

static void set_base(struct writer *writer, const char *href)
{
    if (href && !writer->has_base)
        writer->has_base = parse_href(writer, href, writer->base) == 0;
}

static void write_image(struct writer *writer, const char *alt)
{
    if (text_trim(span_of(alt)).len == 0)
        return;
    write_text(writer, "[");
    write_text(writer, alt);
    write_text(writer, "]");
}

static bool is_list(const GumboElement *element)
{
    return element->tag == GUMBO_TAG_OL || element->tag == GUMBO_TAG_UL;
}

static int64_t *next_number(struct writer *writer)
{
    return &writer->numbers[MIN(writer->lists, MAX_LIST_DEPTH - 1)];
}

static void start_list(struct writer *writer, const GumboElement *list)
{
    int64_t first = 1;
    IGNORE(text_to_int(attribute(list, "start"), 0, INT32_MAX, &first));
    writer->lists++;
    *next_number(writer) = list->tag == GUMBO_TAG_OL ? first : -1;
}

static void number_item(struct writer *writer)
{
    int64_t *number = next_number(writer);
    if (writer->lists > 0 && *number >= 0)
        snprintf(writer->marker, sizeof writer->marker, "%" PRId64 ". ", (*number)++);
}

/* A long cell is more likely a page's layout than a datum, and keeps its own lines. */
static void start_cell(struct writer *writer, const GumboNode *cell)
{
    write_text(writer, " | "); /* even for an empty one, to keep the columns */
    const GumboElement *element = &cell->v.element;
    if (!writer->cell && element->end_pos.offset - element->start_pos.offset <= MAX_CELL_BYTES)
        writer->cell = cell;
}

/* Returns whether to go inside. */
static bool enter(struct writer *writer, const GumboNode *node)
{
    if (node->type == GUMBO_NODE_TEXT || node->type == GUMBO_NODE_WHITESPACE ||
        node->type == GUMBO_NODE_CDATA)
        write_text(writer, node->v.text.text);
    if (node->type != GUMBO_NODE_ELEMENT)
        return false;
    const GumboElement *element = &node->v.element;
    const struct style *style = &styles[element->tag];
    if (style->hidden || attribute(element, "hidden"))
        return false;

    want_gap(writer, style->gap);
    writer->verbatim += style->verbatim;
    if (*style->marker)
        snprintf(writer->marker, sizeof writer->marker, "%s", style->marker);
    if (element->tag == GUMBO_TAG_TD || element->tag == GUMBO_TAG_TH)
        start_cell(writer, node);
    else if (is_list(element))
        start_list(writer, element);
    else if (element->tag == GUMBO_TAG_LI)
        number_item(writer);
    else if (element->tag == GUMBO_TAG_IMG)
        write_image(writer, attribute(element, "alt"));
    else if (element->tag == GUMBO_TAG_BASE)
        set_base(writer, attribute(element, "href"));
    return true;
}

static void leave(struct writer *writer, const GumboNode *node)
{
    const GumboElement *element = &node->v.element;
    const struct style *style = &styles[element->tag];
    if (element->tag == GUMBO_TAG_A)
        write_link(writer, attribute(element, "href"));
    if (*style->marker)
        writer->marker[0] = '\0';
    if (node == writer->cell)
        writer->cell = NULL;
    writer->lists -= is_list(element);
    writer->verbatim -= style->verbatim;
    want_gap(writer, style->gap);
}

GumboOutput *render_parse(struct span html)
{
    GumboOptions options = kGumboDefaultOptions;
    options.max_errors = 0; /* each would hold a copy of the stack of open tags */
    return gumbo_parse_with_options(&options, html.data, html.len);
}

/* Without recursion, since the page chooses the depth. */
void render_text(const GumboOutput *tree, struct url *url, struct buf *out)
{
    struct writer writer = { .out = out, .base = url };
    const GumboNode *node = tree->root;
    size_t next = 0;
    while (node != tree->document) {
        const GumboVector *children = &node->v.element.children;
        if (next < children->length) {
            const GumboNode *child = children->data[next++];
            if (enter(&writer, child)) {
                node = child;
                next = 0;
            }
        } else {
            leave(&writer, node);
            next = node->index_within_parent + 1;
            node = node->parent;
        }
    }
    if (out->len > 0 && out->data[out->len - 1] != '\n')
        buf_add_char(out, '\n');
}
