/* The checksum, and the tables of areas and compressions. */
#include "format.h"

#include <sys/stat.h>

const struct format_area format_areas[WORKSPACE_KINDS] = {
    [WORKSPACE_SEALED] = { "workspaces/", 1 },
    [WORKSPACE_PI] = { "pi/", 2 },
};

const struct compression compressions[] = {
    { ".gz", ".tgz", archive_write_add_filter_gzip, archive_read_support_filter_gzip },
    { ".zst", ".tzst", archive_write_add_filter_zstd, archive_read_support_filter_zstd },
    { ".xz", ".txz", archive_write_add_filter_xz, archive_read_support_filter_xz },
    { ".bz2", ".tbz2", archive_write_add_filter_bzip2, archive_read_support_filter_bzip2 },
    { 0 },
};

void checksum_head(SHA2_CTX *sum, mode_t type, const char *path, size_t size)
{
    const char *kind = S_ISDIR(type) ? "d" : (S_ISLNK(type) ? "l" : "f");
    AUTO_FREE char *head = xasprintf("%s %zu %s", kind, size, path);
    checksum_content(sum, (struct span){ head, strlen(head) + 1 });
}

void checksum_content(SHA2_CTX *sum, struct span bytes)
{
    SHA256Update(sum, (const uint8_t *)bytes.data, bytes.len);
}

struct digest checksum_value(const SHA2_CTX *sum)
{
    struct digest digest;
    SHA2_CTX copy = *sum;
    SHA256End(&copy, digest.hex);
    return digest;
}
