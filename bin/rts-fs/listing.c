/* Distrusts the folder, which may be huge, and may change between one batch and the next. */
#include "listing.h"

#include "bounds.h"

#include "base/wait.h"

#include <dirent.h>

struct span entry_name(const struct entry *entry)
{
    return (struct span){ entry->key, strlen(entry->key) - (entry->type == DT_DIR) };
}

static struct entry *entry_new(int dir, const struct dirent64 *found)
{
    size_t length = strlen(found->d_name);
    struct entry *entry = xcalloc(1, sizeof *entry + length + sizeof "/");
    struct stat st;
    entry->type = found->d_type;
    if (entry->type == DT_UNKNOWN && fstatat(dir, found->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
        entry->type = (unsigned char)IFTODT(st.st_mode);
    memcpy(entry->key, found->d_name, length);
    entry->key[length] = entry->type == DT_DIR ? '/' : '\0';
    return entry;
}

static int by_key(const void *a, const void *b)
{
    return strcmp((*(struct entry *const *)a)->key, (*(struct entry *const *)b)->key);
}

static void shorten(struct listing *listing, size_t count)
{
    while (listing->count > count)
        free(listing->batch[--listing->count]);
}

static void keep_first_batch(struct listing *listing)
{
    qsort(listing->batch, listing->count, sizeof(struct entry *), by_key);
    if (listing->count > FS_LISTING_BATCH)
        listing->complete = false;
    shorten(listing, FS_LISTING_BATCH);
}

static void consider(struct listing *listing, const struct dirent64 *found, const char *after)
{
    if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
        return;
    struct entry *entry = entry_new(listing->dir, found);
    if (strcmp(entry->key, after) <= 0 ||
        (!listing->complete && by_key(&entry, &listing->batch[FS_LISTING_BATCH - 1]) > 0)) {
        free(entry);
        return;
    }
    listing->batch[listing->count++] = entry;
    if (listing->count == 2 * FS_LISTING_BATCH)
        keep_first_batch(listing);
}

/* Reads the whole folder, and keeps the first entries that come after those of the last batch. */
static int read_batch(struct listing *listing)
{
    bool first = !listing->batch;
    AUTO_FREE char *after = xstrdup(first ? "" : listing->batch[listing->count - 1]->key);
    if (first)
        listing->batch = xrealloc(NULL, 2 * FS_LISTING_BATCH * sizeof(struct entry *));
    else if (cancel_requested())
        return -ECANCELED;
    else if (lseek(listing->dir, 0, SEEK_SET) < 0)
        return -errno;
    shorten(listing, 0);
    listing->next = 0;
    listing->complete = true;

    _Alignas(struct dirent64) char records[KIB(32)];
    for (ssize_t size; (size = getdents64(listing->dir, records, sizeof records)) != 0;) {
        if (size < 0)
            return -errno;
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *found = (const struct dirent64 *)(records + at);
            consider(listing, found, after);
            at += found->d_reclen;
        }
    }
    keep_first_batch(listing);
    return 0;
}

int listing_next(struct listing *listing, const struct entry **ret)
{
    for (;;) {
        int r = listing->next == listing->count && !listing->complete ? read_batch(listing) : 0;
        if (r < 0 || listing->next == listing->count)
            return r;
        const struct entry *entry = listing->batch[listing->next++];
        if (!root_denies(listing->root, entry_name(entry))) {
            *ret = entry;
            return 1;
        }
    }
}

void listing_free(struct listing *listing)
{
    shorten(listing, 0);
    free(listing->batch);
}
