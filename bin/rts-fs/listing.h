/* A folder's entries in order, in memory that does not grow with their number. */
#pragma once

#include "root.h"

struct entry {
    unsigned char type; /* DT_DIR, DT_REG and so on */
    char key[];         /* the name, and "/" for a folder: these sort as whole paths do */
};

struct span entry_name(const struct entry *entry);

/* Starts as { .root, .dir }, both lent. */
struct listing {
    const struct root *root;
    int dir;
    struct entry **batch;
    size_t count, next;
    bool complete; /* no batch follows this one */
};

void listing_free(struct listing *listing);
#define AUTO_LISTING CLEANUP(listing_free) struct listing

/* Lends the next entry that the root does not deny, until the next call: 1, 0 or an errno. */
MUST_CHECK int listing_next(struct listing *listing, const struct entry **ret);
