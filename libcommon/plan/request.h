/* A turn's request, and the identity behind it. */
#pragma once

#include "json/fields.h"

/* Whose turn it is. A precheck has no caller, and an idle Pi session has only a channel. */
struct caller {
    const char *channel, *turn_id;
    const char *speaker_id, *principal;
    struct span speaker_name;
};

/* Borrows from a checked request, or from what caller_json made. */
struct caller caller_from_json(jv request);

/* {"channel", "speaker":{"id", "name", "principalId"}, "turnId"}, less what is not set. */
jv caller_json(const struct caller *caller);

/*
 * Two networks may use one id for different people, so quotas, blocks and exports know a guest by
 * a name that carries the network, such as "discord:42". The caller frees these strings: guest.c
 */

/* What the names of a channel's guests start with: "discord:", or "irc:libera/". */
char *channel_network(const char *channel);

/* Whether `name` starts with a network, and so is more than a bare id. */
bool guest_has_network(const char *name);

/* The speaker's name, or the principalId by which the host has joined several speakers. Or NULL. */
char *caller_account(const struct caller *caller);

/* Appends the names whose allowances the caller uses. The first is caller_account. */
void caller_accounts(const struct caller *caller, struct strv *into);

/* Whether a name in a block or a quota, or a prefix such as "irc:*", means the caller. */
bool caller_is(const struct caller *caller, const char *name);

/* An image in base64. An attached one is a place in a file, and one from a tool is in `data`. */
struct image {
    const char *type;
    int64_t at, length;
    const char *data;
};

/* A turn's images. Their bytes never enter the sandbox, where each is only a handle. */
struct images {
    LIST_OF(struct image) list;
    int file; /* open only if the list has any */
};

struct turn_request {
    struct caller caller;
    struct span text;
    bool reset, streams;
    jv context;     /* [{speaker, text}] */
    jv attachments; /* [{name, mimeType, bytes}], each with an "image" handle, a "text" or neither
                     */
    struct images images;
};

/* The row of a request's "speaker", whose principalId is by default its id. */
/* clang-format off */
#define REQUEST_SPEAKER_FIELD \
    { "speaker", F_OBJECT, .required = true, .fields = request_speaker_keys, \
      .refine = request_default_principal }
/* clang-format on */
extern const struct field request_speaker_keys[];
int request_default_principal(jv *speaker, struct rts_err *err);

/* A field refinement: a channel's key is "surface:id". */
MUST_CHECK int channel_refine(jv *key, struct rts_err *err);

/* Whether it ends in *, and so stands for every channel that starts with what comes before that. */
static inline bool channel_is_pattern(const char *key)
{
    return *key && key[strlen(key) - 1] == '*';
}

/*
 * 0 unless `key`, which may be NULL, is `channel` or a pattern for it. A closer match gives more.
 */
size_t channel_match(const char *key, const char *channel);

/* A field refinement: the name of a time zone that this machine knows. values.c */
int config_refine_time_zone(jv *value, struct rts_err *err);

/* Attachments: attachments.c */

extern const struct field request_attachment;
int request_refine_attachments(jv *attachments, struct rts_err *err);

/*
 * Replaces a checked request's "attachments" with their descriptions. With `keeps_images`, it adds
 * "images", which gives their places in a new sealed file.
 */
MUST_CHECK int request_describe_attachments(jv *request, bool keeps_images, int *ret_file,
                                            struct rts_err *err);

MUST_CHECK int request_check(jv value, jv *ret, struct rts_err *err);

/* Checks the request in `input`, which is either a request or an earlier step's result. */
MUST_CHECK int request_find(jv input, jv *ret, struct rts_err *err);

/* Whether `input` is an earlier step's failure, `drop` or `host`, which is passed on unchanged. */
bool request_is_settled(jv input);
