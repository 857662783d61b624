/* The routing and the other documents. Each is one row, with the text that its file would have. */
#include "postgres/parts.h"

#include "store/blocks.h"
#include "store/routing.h"

static int decode_routing(struct buf *text, jv *ret, struct rts_err *err)
{
    return text ? routing_decode(text, ret, err) : 0;
}

static const struct store_document routing = { "routing", NULL, decode_routing, routing_encode };

static int decode(const struct store_document *document, struct span text, jv *ret,
                  struct rts_err *err)
{
    AUTO_BUF copy = { 0 };
    buf_add(&copy, text);
    if (document->decode(text.len > 0 ? &copy : NULL, ret, err) < 0)
        return rts_blame(err, RTS_BAD_STATE, "the row \"%s\" of rts_documents is damaged",
                         document->name);
    return 0;
}

int postgres_decode_blocks(struct span text, jv *ret, struct rts_err *err)
{
    return decode(&blocks_document, text, ret, err);
}

/* With a `change`, it starts again whenever another machine has written in between. */
int postgres_use_document(const struct plan *plan, const struct store_document *document,
                          store_change_fn *change, void *context, jv *ret, struct rts_err *err)
{
    for (deadline_t deadline = deadline_in(plan->turn_timeout_ms);
         deadline_left_ms(deadline) > 0;) {
        AUTO_CELLS row = { 0 };
        AUTO_CELLS written = { 0 };
        AUTO_BUF text = { 0 };
        JV_AUTO value = jv_invalid();
        if (database_call(plan,
                          &(struct database_call){ "read_document", { span_of(document->name) } },
                          &row, err) < 0)
            return -1;
        struct span revision = cells_have_more(&row) ? cells_take(&row) : span_of("0");
        if (decode(document, cells_take(&row), &value, err) < 0 ||
            (change && change(&value, context, err) < 0))
            return -1;
        if (change && document->encode(value, &text) < 0)
            return rts_fail(err, RTS_TOO_LARGE, "the %s has no room for more", document->name);
        struct database_call write = { "write_document",
                                       { span_of(document->name), revision, buf_span(&text) } };
        if (change && database_call(plan, &write, &written, err) < 0)
            return -1;
        if (change && !cells_have_more(&written))
            continue;
        if (ret)
            json_replace_take(ret, json_take(&value));
        return 0;
    }
    return rts_fail(err, RTS_BUSY, "other machines kept changing the %s", document->name);
}

struct routing_change {
    const struct plan *plan;
    const char *channel; /* to turn on or off, or NULL */
    bool enabled;
    jv more;
};

static int change_routing(jv *routes, void *context, struct rts_err *err)
{
    (void)err;
    const struct routing_change *change = context;
    if (!jv_is_valid(*routes))
        *routes = routing_initial(change->plan, json_peek(change->more, "except"));
    json_replace_take(routes, change->channel
                                  ? routes_with(*routes, change->channel, change->enabled)
                                  : routes_union(*routes, change->more));
    return 0;
}

int postgres_inspect_routing(const struct plan *plan, jv *ret, struct rts_err *err)
{
    return postgres_use_document(plan, &routing, NULL, NULL, ret, err);
}

int postgres_read_routing(const struct plan *plan, jv *ret, struct rts_err *err)
{
    if (postgres_inspect_routing(plan, ret, err) < 0)
        return -1;
    return jv_is_valid(*ret) ? 0
                             : postgres_use_document(plan, &routing, change_routing,
                                                     &(struct routing_change){ plan }, ret, err);
}

int postgres_set_routing(const struct plan *plan, const char *channel, bool enabled,
                         struct rts_err *err)
{
    return postgres_use_document(plan, &routing, change_routing,
                                 &(struct routing_change){ plan, channel, enabled }, NULL, err);
}

int postgres_add_routing(const struct plan *plan, jv more, bool replace_damaged,
                         struct rts_err *err)
{
    (void)replace_damaged; /* only a hand can damage a row, and a hand can delete it */
    return postgres_use_document(plan, &routing, change_routing,
                                 &(struct routing_change){ plan, .more = more }, NULL, err);
}
