/*
 * The watch on a folder that a sandbox writes to. Without privileges a folder's total cannot be
 * limited, only measured, so the owner looks often and ends the sandbox once it is past its quota.
 */
#pragma once

#include "base/room.h"
#include "sandbox/held.h"

enum disk_state {
    DISK_KEPT,
    DISK_EXCEEDED,     /* by what is in the folder */
    DISK_UNMEASURABLE, /* a folder in it is too deep, or stays closed */
    DISK_HELD,         /* exceeded, counting deleted files that the sandbox keeps open */
    DISK_DRAINED,      /* the disk has lost more than the sandbox was allowed to take */
};

/* The sandbox's bytes and the disk's free ones, at one moment. */
struct disk_mark {
    int64_t taken, free;
};

/* Starts with its first three members. */
struct disk_watch {
    struct room limit;
    const char *at;     /* where the sandbox sees the folder */
    int64_t max_margin; /* what others may write meanwhile, if half of the free space is more */

    struct room used;
    struct disk_mark start, last_clear; /* the latter: when the sandbox last hid nothing */
};

/* Before the sandbox starts. It measures as disk_measure does. */
enum disk_state disk_begin(struct disk_watch *watch, int dir);

/* Sets `used` from the folder alone, and reopens what its owner has closed in it. */
enum disk_state disk_measure(struct disk_watch *watch, int dir);

/* The same for a running sandbox, with the room that it can take where no walk finds it. */
enum disk_state disk_look(struct disk_watch *watch, int dir, struct process_tree processes);
