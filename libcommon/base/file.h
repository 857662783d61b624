/* Files and directories. Without an `err`, results are a negative errno on failure. */
#pragma once

#include "base/buf.h"
#include "base/dir_walk.h"
#include "base/error.h"
#include "base/wait.h"

/* Reads a file that the operator named. It may be a link or a pipe. -EFBIG past `max`. */
MUST_CHECK int file_read(const char *path, size_t max, deadline_t deadline, struct buf *into);

/*
 * Reads `name` in a directory where someone else could write: -EMEDIUMTYPE for anything but a
 * regular file, which is neither followed nor waited on, and -EFBIG past `max`.
 */
MUST_CHECK int file_read_regular(int dir, const char *name, size_t max, struct buf *into);

/* Removes whatever has this name, creates the file with mode 0600, and returns it unsynced. */
MUST_CHECK int file_create(int dir, const char *name, struct span content);

/* Replaces `name` atomically and durably, by way of "<name>.tmp". The caller holds a lock. */
MUST_CHECK int file_replace(int dir, const char *name, struct span content);

/* Writes to a file that exists, such as a cgroup's. */
MUST_CHECK int file_write_setting(int dir, const char *name, const char *value);

/* Makes a directory and its parents, 0700 and durably. */
MUST_CHECK int dir_make(const char *path);

/* Opens the directory `name`, never through a link, making it 0700 and durably if need be. */
MUST_CHECK int dir_open_or_make(int parent, const char *name);

/* The same, but first restores permissions that a guest removed. -ENOTDIR for anything else. */
MUST_CHECK int dir_reclaim(int parent, const char *name);

/*
 * Opens the directory that config key `key` names, making it and its parents 0700 if need be.
 * One that belongs to another account or is open to others is bad_config.
 */
MUST_CHECK int dir_open_private(const char *path, const char *key, struct rts_err *err);

/* `path` with links resolved as far as it exists, and "." and ".." resolved beyond that. */
char *path_resolve(const char *path);
/* Whether the resolved path `inner` is `outer` or lies beneath it. */
bool path_within(const char *inner, const char *outer);
char *path_parent(const char *path);

/* `relative` under the prefix that this program runs from, in its bin or libexec/rts. */
char *path_installed(const char *relative);

/* $variable if that is an absolute path, or else `under_home` in the home directory, or NULL. */
char *path_xdg_place(const char *variable, const char *under_home);

/* What a path that starts with ~/ stands for. NULL for any other path, or if there is no home. */
char *path_in_home(const char *path);
