/* The files of one message, within their bounds. This blocks for as long as the downloads take. */
#pragma once

#include "attachment_fetch.h"

#include "base/room.h"
#include "json/json.h"

/* pi-roundtable-sandbox's bounds. */
#define ATTACHMENTS_MAX_FILES 20
#define ATTACHMENTS_MAX_FILE_BYTES MIB(25)
#define ATTACHMENTS_MAX_TOTAL_BYTES MIB(50)
#define ATTACHMENTS_MAX_IMAGES 4
/* All of that as images, in base64, and the records. */
#define ATTACHMENTS_MAX_RESULT_BYTES MIB(72)

struct attachment_batch {
    struct attachment_route route;
    const char *id; /* the message's */
    jv list;        /* of checked attachment_shape */
    int dir;
    const char *path; /* of `dir`, only for the records */

    /* What is left for it: on the disk, and of images, as `files` and their bytes together. */
    struct room disk, images;
    int64_t max_image_bytes; /* of one */
};

/* Gives {ok, files, failures, images}. An image is {data, mimeType, file}. */
MUST_CHECK int attachment_batch_run(const struct attachment_batch *batch, jv *ret,
                                    struct rts_err *err);
