/* Distrusts the sandbox, which changes the folder and its own processes while they are measured. */
#include "sandbox/disk.h"

#include <sys/param.h>
#include <sys/statvfs.h>

static int64_t free_bytes(int dir)
{
    struct statvfs fs = { 0 };
    IGNORE(fstatvfs(dir, &fs));
    return (int64_t)(fs.f_bavail * fs.f_frsize);
}

enum disk_state disk_measure(struct disk_watch *watch, int dir)
{
    if (!watch->limit.bytes && !watch->limit.files)
        return DISK_KEPT;
    int r = room_measure_reopening(dir, watch->limit, &watch->used);
    if (r < 0 && r != -ECANCELED)
        return DISK_UNMEASURABLE;
    return room_exceeds(watch->used, watch->limit) ? DISK_EXCEEDED : DISK_KEPT;
}

enum disk_state disk_begin(struct disk_watch *watch, int dir)
{
    watch->free_at_start = free_bytes(dir);
    enum disk_state state = disk_measure(watch, dir);
    watch->bytes_at_start = watch->used.bytes;
    return state;
}

enum disk_state disk_look(struct disk_watch *watch, int dir, struct process_tree processes)
{
    enum disk_state state = disk_measure(watch, dir);
    if (state != DISK_KEPT || !watch->limit.bytes)
        return state;
    struct held held = held_measure(processes, watch->at);
    if (held.bytes > watch->limit.bytes - watch->used.bytes)
        return DISK_HELD;
    /* Free space shows every trick, but other writers too. So it needs a margin, or cause. */
    int64_t margin = held.hidden ? 0 : MIN(watch->free_at_start / 2, watch->max_margin);
    int64_t lost = watch->free_at_start - free_bytes(dir);
    return lost - margin > watch->limit.bytes - watch->bytes_at_start ? DISK_DRAINED : DISK_KEPT;
}
