/*
 * Distrusts every byte of the archive. libarchive only parses it. We create each entry ourselves,
 * exclusively and one name at a time, so none can pass through a link or replace another.
 */
#include "unpack.h"

#include "../bounds.h"
#include "../workspaces.h"
#include "counters.h"
#include "format.h"
#include "meter.h"

#include "base/io.h"
#include "store/blocks.h"
#include "store/pins.h"
#include "store/routing.h"
#include "store/tree.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

struct reader {
    const struct unpack_job *job;
    struct archive *archive;
    int input_error; /* a negative errno */
    char input[ARCHIVE_CHUNK_BYTES];
    SHA2_CTX sum;
    int64_t cost;
    size_t entries;
    int64_t version;

    /* The current entry. Its path has no slash at the end. */
    struct archive_entry *entry;
    char *path;
    mode_t type;
    int64_t size;
};

static void reader_free(struct reader *reader)
{
    archive_read_free(reader->archive);
    free(reader->path);
}

static la_ssize_t read_input(struct archive *archive, void *context, const void **ret)
{
    (void)archive;
    struct reader *reader = context;
    *ret = reader->input;
    while ((reader->input_error = wait_fd(reader->job->from, POLLIN, NO_DEADLINE)) == 0) {
        ssize_t n = read(reader->job->from, reader->input, sizeof reader->input);
        if (n >= 0)
            return n;
        if (errno != EINTR && errno != EAGAIN) {
            reader->input_error = -errno;
            break;
        }
    }
    return ARCHIVE_FATAL;
}

static int unreadable(const struct reader *reader, struct rts_err *err)
{
    if (reader->input_error < 0)
        return rts_fail_errno(err, reader->input_error, RTS_SYSTEM, "cannot read the archive");
    return rts_fail(err, RTS_BAD_REQUEST, "the archive is %s: %.200s",
                    reader->entries > 0 ? "damaged or cut short"
                                        : "damaged, or not a backup of rts",
                    archive_error_string(reader->archive) ?: "it ends too soon");
}

/* Where libarchive lacks a library, it would run a program from PATH instead. */
static bool is_built_in(const struct compression *compression)
{
    struct archive *trial = archive_read_new();
    bool built_in = trial && compression->read(trial) == ARCHIVE_OK;
    archive_read_free(trial);
    return built_in;
}

static int open_archive(struct reader *reader, struct rts_err *err)
{
    reader->archive = archive_read_new();
    if (!reader->archive)
        out_of_memory();
    SHA256Init(&reader->sum);
    for (const struct compression *c = compressions; c->suffix; c++)
        if (is_built_in(c))
            c->read(reader->archive);
    if (archive_read_support_format_tar(reader->archive) != ARCHIVE_OK ||
        archive_read_open(reader->archive, reader, NULL, read_input, NULL) != ARCHIVE_OK)
        return unreadable(reader, err);
    if (archive_filter_count(reader->archive) > 2) /* one compression, and the uncompressed input */
        return rts_fail(err, RTS_BAD_REQUEST, "the archive is compressed more than once");
    return 0;
}

static int refuse(const struct reader *reader, const char *why, struct rts_err *err)
{
    return rts_fail(err, RTS_REFUSED, "the archive's entry \"%.256s\" %s", reader->path, why);
}

/*
 * Counts an entry by the size in its header, before reading it. Headers count too, since they can
 * also expand enormously.
 */
static int charge(struct reader *reader, struct rts_err *err)
{
    int64_t max = reader->job->max_bytes;
    reader->cost += ARCHIVE_ENTRY_COST_BYTES;
    if (reader->size < 0 || reader->size > max - reader->cost ||
        archive_filter_bytes(reader->archive, 0) / 3 > max)
        return rts_fail(err, RTS_TOO_LARGE,
                        "the archive unpacks to more than %" PRId64
                        " MiB; if you trust it, raise --max-mb",
                        max / MIB(1));
    reader->cost += reader->size;
    return 0;
}

static int next_entry(struct reader *reader, struct rts_err *err)
{
    if (archive_read_next_header(reader->archive, &reader->entry) != ARCHIVE_OK)
        return unreadable(reader, err);
    struct archive_entry *entry = reader->entry;
    struct span path = span_of(archive_entry_pathname(entry));
    reader->entries++;
    reader->type = archive_entry_filetype(entry);
    reader->size = archive_entry_size(entry);
    path.len -= S_ISDIR(reader->type) && path.len > 0 && path.data[path.len - 1] == '/';
    free(reader->path);
    reader->path = xasprintf("%.*s", (int)path.len, path.data);

    if (archive_entry_hardlink(entry) ||
        !(S_ISREG(reader->type) || S_ISDIR(reader->type) || S_ISLNK(reader->type)))
        return refuse(reader, "is not a file, a directory or a symbolic link", err);
    if (archive_entry_sparse_count(entry) > 0)
        return refuse(reader, "is sparse", err);
    if (!S_ISREG(reader->type) && reader->size != 0)
        return refuse(reader, "has content, but is not a file", err);
    return charge(reader, err);
}

static int cannot_write(const struct reader *reader, int r, struct rts_err *err)
{
    if (r == -EEXIST)
        return refuse(reader, "comes twice", err);
    return rts_fail_errno(err, r, RTS_SYSTEM, "cannot unpack \"%.256s\"", reader->path);
}

/* Reads a file's content, into `text` if there is one, and to `fd` unless that is -1. */
static int read_content(struct reader *reader, struct buf *text, int fd, struct rts_err *err)
{
    char chunk[ARCHIVE_CHUNK_BYTES];
    checksum_head(&reader->sum, reader->type, reader->path, (size_t)reader->size);
    for (size_t left = (size_t)reader->size; left > 0;) {
        la_ssize_t n =
            archive_read_data(reader->archive, chunk, left < sizeof chunk ? left : sizeof chunk);
        if (n <= 0)
            return unreadable(reader, err);
        struct span bytes = { chunk, (size_t)n };
        left -= bytes.len;
        checksum_content(&reader->sum, bytes);
        if (text)
            buf_add(text, bytes);
        int r = fd < 0 ? 0 : io_write_all(fd, bytes, NO_DEADLINE);
        if (r < 0 || cancel_requested())
            return cannot_write(reader, r ?: -ECANCELED, err);
        meter_show("Checking", (size_t)archive_filter_bytes(reader->archive, 0) / KIB(1), 0, "KiB");
    }
    return 0;
}

static int read_manifest(struct reader *reader, jv *ret, struct rts_err *err)
{
    static const struct field keys[] = {
        { "version", F_INT, .required = true, .min = 1, .max = FORMAT_VERSION },
        { "whole", F_BOOL },
        ROUTES_FIELDS("routed"),
        BLOCKS_FIELD,
        PINS_FIELD,
        COUNTERS_FIELDS,
        { 0 },
    };
    static const struct field shape = { .type = F_OBJECT, .open = true, .fields = keys };
    struct json_bounds bounds = { .max_values = RTS_MAX_ROUTING_CHANNELS + 10L * RTS_MAX_BLOCKS +
                                                12L * ARCHIVE_MAX_COUNTERS + PINS_MAX_VALUES +
                                                RTS_MAX_JSON_VALUES,
                                  .max_depth = RTS_MAX_JSON_DEPTH + 4 };
    AUTO_BUF text = { 0 };
    JV_AUTO manifest = jv_invalid();
    if (next_entry(reader, err) < 0)
        return -1;
    if (!str_eq(reader->path, FORMAT_MANIFEST) || reader->size > ARCHIVE_MAX_MANIFEST_BYTES)
        return rts_fail(err, RTS_BAD_REQUEST,
                        "the archive is not a backup of rts, which starts with " FORMAT_MANIFEST);
    if (read_content(reader, &text, -1, err) < 0)
        return -1;
    int r = json_parse(buf_span(&text), &bounds, &manifest, err);
    if (json_get_int(manifest, "version", 0) > FORMAT_VERSION)
        return rts_fail(err, RTS_BAD_STATE, "the archive is from a later rts; upgrade this one");
    if (r < 0 || field_check(manifest, &shape, ret, err) < 0)
        return rts_context(err, "the archive's " FORMAT_MANIFEST " is damaged");
    reader->version = json_get_int(manifest, "version", 0);
    return 0;
}

/*
 * Splits the path into names, starting with the workspace's. Returns false if they could lead
 * outside it.
 */
static bool split_path(const struct reader *reader, enum workspace_kind kind, struct strv *names)
{
    const char *inner = str_after(reader->path, format_areas[kind].prefix);
    if (!inner || reader->version < format_areas[kind].since ||
        strlen(inner) > TREE_MAX_PATH_BYTES || str_after(inner, TRANSIT_PREFIX))
        return false;
    AUTO_FREE char *copy = xstrdup(inner);
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        if (str_in(name, STR_LIST("", ".", "..")) || strlen(name) > NAME_MAX)
            return false;
        strv_add(names, name);
    }
    return names->len > 0 && names->len <= TREE_MAX_DEPTH + 1;
}

static int open_parent(int root, const struct strv *names)
{
    AUTO_CLOSE int dir = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (size_t i = 0; dir >= 0 && i + 1 < names->len; i++) {
        AUTO_CLOSE int outer = fd_take(&dir);
        dir = openat(outer, names->items[i], O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return dir < 0 ? -errno : fd_take(&dir);
}

/* Running turns need the disk too, so check for space instead of writing until it is full. */
static bool has_room(int dir, int64_t size)
{
    struct statvfs disk;
    return fstatvfs(dir, &disk) < 0 || disk.f_blocks == 0 ||
           (uint64_t)size / disk.f_frsize < disk.f_bavail;
}

/* These three only read the entry if `dir` is -1. */

static int unpack_file(struct reader *reader, int dir, const char *name, struct rts_err *err)
{
    if (dir < 0)
        return read_content(reader, NULL, -1, err);
    if (!has_room(dir, reader->size))
        return cannot_write(reader, -ENOSPC, err);
    mode_t mode = 0600 | (archive_entry_perm(reader->entry) & S_IXUSR);
    AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return fd < 0 ? cannot_write(reader, -errno, err) : read_content(reader, NULL, fd, err);
}

static int unpack_directory(struct reader *reader, int dir, const char *name, struct rts_err *err)
{
    checksum_head(&reader->sum, reader->type, reader->path, 0);
    return dir >= 0 && mkdirat(dir, name, 0700) < 0 ? cannot_write(reader, -errno, err) : 0;
}

static int unpack_link(struct reader *reader, int dir, const char *name, struct rts_err *err)
{
    struct span target = span_of(archive_entry_symlink(reader->entry));
    if (target.len == 0 || target.len >= PATH_MAX)
        return refuse(reader, "is a link to no possible path", err);
    checksum_head(&reader->sum, reader->type, reader->path, target.len);
    checksum_content(&reader->sum, target);
    return dir >= 0 && symlinkat(target.data, dir, name) < 0 ? cannot_write(reader, -errno, err)
                                                             : 0;
}

static int unpack_entry(struct reader *reader, struct rts_err *err)
{
    AUTO_STRV names = { 0 };
    bool is_pi = str_after(reader->path, format_areas[WORKSPACE_PI].prefix);
    enum workspace_kind kind = is_pi ? WORKSPACE_PI : WORKSPACE_SEALED;
    if (!split_path(reader, kind, &names) || (names.len == 1 && !S_ISDIR(reader->type)))
        return refuse(reader, "does not lie in a workspace", err);
    if (names.len == 2 && S_ISLNK(reader->type))
        return refuse(reader, "is a link at the top of a workspace", err);

    jv wanted = reader->job->wanted;
    bool keep = json_len(wanted) == 0 || json_has(wanted, names.items[0]);
    if (keep && reader->job->into[kind] < 0)
        return rts_fail(err, RTS_BAD_CONFIG,
                        "the archive has Pi's channels, but the config has no \"pi\"; add "
                        "\"pi\": {}, or choose other channels with --channel");
    AUTO_CLOSE int dir = keep ? open_parent(reader->job->into[kind], &names) : -1;
    if (dir == -ENOENT || dir == -ENOTDIR || dir == -ELOOP)
        return refuse(reader, "does not lie in a directory of the archive", err);
    if (keep && dir < 0)
        return cannot_write(reader, dir, err);

    const char *name = names.items[names.len - 1];
    if (S_ISDIR(reader->type))
        return unpack_directory(reader, dir, name, err);
    if ((S_ISLNK(reader->type) ? unpack_link : unpack_file)(reader, dir, name, err) < 0)
        return -1;
    /* gc --older-than measures age from this time. */
    struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { archive_entry_mtime(reader->entry) } };
    if (keep && utimensat(dir, name, times, AT_SYMLINK_NOFOLLOW) < 0)
        return cannot_write(reader, -errno, err);
    return 0;
}

static int check_end(struct reader *reader, struct rts_err *err)
{
    struct digest sum = checksum_value(&reader->sum);
    AUTO_BUF stated = { 0 };
    if (reader->size < (int64_t)sizeof sum.hex && read_content(reader, &stated, -1, err) < 0)
        return -1;
    if (!span_eq(buf_span(&stated), span_of(sum.hex)))
        return rts_fail(err, RTS_BAD_REQUEST, "the archive is damaged: its checksum is wrong");
    int r = archive_read_next_header(reader->archive, &reader->entry);
    if (r == ARCHIVE_OK)
        return rts_fail(err, RTS_BAD_REQUEST, "the archive goes on after its checksum");
    return r == ARCHIVE_EOF ? 0 : unreadable(reader, err);
}

int unpack(const struct unpack_job *job, jv *ret, struct rts_err *err)
{
    CLEANUP(reader_free) struct reader reader = { .job = job };
    JV_AUTO manifest = jv_invalid();
    if (open_archive(&reader, err) < 0 || read_manifest(&reader, &manifest, err) < 0)
        return -1;
    int r;
    while ((r = next_entry(&reader, err)) == 0 && !str_eq(reader.path, FORMAT_CHECKSUM))
        if (unpack_entry(&reader, err) < 0)
            return -1;
    if (r < 0 || check_end(&reader, err) < 0)
        return -1;
    json_replace_take(ret, json_take(&manifest));
    return 0;
}
