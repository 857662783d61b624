/* One description of a sandbox, run by any driver. No driver falls back to running unconfined. */
#pragma once

#include "proc/proc.h"
#include "sandbox/held.h"
#include "sandbox/resources.h"
#include "json/json.h"

struct plan;
struct sandbox_plan;

#define SANDBOX_BROKER_DIR "/broker"
#define SANDBOX_WORKER_IMAGE "rts-worker:local"
#define SANDBOX_WORKER_PROTOCOL "sealed-1"

/* A program that starts a sandbox for us must inherit these, so that it reaches the same engine. */
#define SANDBOX_ENGINE_VARIABLES \
    STR_LIST("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_API_VERSION", \
             "CONTAINER_HOST", "CONTAINER_CONNECTION", "CONTAINERS_CONF", \
             "CONTAINERS_CONF_OVERRIDE", "CONTAINERS_STORAGE_CONF", "XDG_CONFIG_HOME", \
             "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")

struct sandbox_mount {
    char *source, *target;
    bool writable;
};

/* Starts as { 0 }. It owns its `char *` members and lists, and borrows the rest. */
struct sandbox_spec {
    const char *driver;
    const char *installation; /* the runRoot, which identifies our leftovers */
    char *name;               /* of a container, before its random suffix */
    const char *run_dir;      /* if set, a directory of ours that is removed should we be killed */
    struct strv labels;       /* of a container: KEY=VALUE */

    /* The read-only root. Under bwrap: `root`, or the system's programs, or only the mounts. */
    char *root;
    bool system_root;
    const char *image;    /* the root under docker and podman */
    const char *protocol; /* if set, what the image's label "rts.protocol" must say */

    struct sandbox_mount *mounts;
    size_t n_mounts;
    struct strv files; /* to make in a system root: each path, followed by its content */
    struct strv argv;  /* empty: the image's own entrypoint */
    struct strv env;
    const char *cwd;

    struct sandbox_limits limits;
    /*
     * If set, bwrap uses this cgroup, or makes it if it does not exist yet, and never removes it.
     */
    struct cgroup *kept_cgroup;
    int64_t tmp_bytes;
    bool tmp_runs_programs; /* under bwrap it always does */
    bool devices;           /* /dev/null and the like; containers always have these and /proc */
    bool proc;
    bool network;  /* the host's, in place of none */
    bool own_init; /* the program reaps orphans, so it is process 1 under bwrap too */
    /*
     * Before it reads a byte, the program loads a stricter filter than the sandbox's, under which
     * it can open no file. So bwrap need not give it that one, or a /tmp.
     */
    bool confines_itself;

    /* Under bwrap each mount takes a fifth of a millisecond. These options leave some out. */
    bool no_certificates; /* for a system root that has no network */
    bool no_terminals;    /* leaves tty and pts out of the devices */

    /* If set, called every few milliseconds by sandbox_finish. A negative errno ends the run. */
    int (*supervise)(void *context);
    void *context;
};

/* Borrows all three arguments. */
void sandbox_spec_init(struct sandbox_spec *spec, const char *driver, const char *run_root,
                       const struct sandbox_plan *planned);
void sandbox_spec_mount(struct sandbox_spec *spec, const char *source, const char *target,
                        bool writable);
/* Mounts each SRC[:DST] that the operator gave as an option. */
MUST_CHECK int sandbox_spec_mount_options(struct sandbox_spec *spec, const struct strv *list,
                                          bool writable, struct rts_err *err);
void sandbox_spec_free(struct sandbox_spec *spec);
#define AUTO_SANDBOX_SPEC CLEANUP(sandbox_spec_free) struct sandbox_spec

/* A turn's worker, whose one mount is the directory of `socket_path`. `channel` may be NULL. */
MUST_CHECK int sandbox_spec_worker(struct sandbox_spec *spec, const struct plan *plan,
                                   const char *channel, const char *socket_path,
                                   struct rts_err *err);

/* Starts as { 0 }. It borrows its spec and its io, so declare it after them. */
struct sandbox {
    const struct sandbox_spec *spec;
    const struct sandbox_driver *driver;
    struct proc_io *io;
    struct proc proc;
    deadline_t deadline;
    const char *limited_by; /* "cgroup", "rlimit" or "none" */
    void *state;            /* the driver's */
};

/* Starts the sandbox. With io->is_fed_later, its program then waits for sandbox_feed. */
MUST_CHECK int sandbox_start(const struct sandbox_spec *spec, struct proc_io *io,
                             deadline_t deadline, struct sandbox *ret, struct rts_err *err);

/* Gives a prepared sandbox its input, which it borrows. Until now it knew nothing of its guest. */
void sandbox_feed(struct sandbox *sandbox, struct span input, deadline_t deadline);

/*
 * Collects output until the program exits, whatever its status, which is then in io->status.
 * Otherwise kills it and fails as timeout, cancelled, resource_limit, worker_failed (too much
 * output), sandbox_unavailable or cleanup_failed; `io` still holds what was read.
 */
MUST_CHECK int sandbox_finish(struct sandbox *sandbox, struct rts_err *err);

/*
 * The same in two steps. The first returns 0 or a negative errno, kills nothing, and can be
 * repeated.
 */
MUST_CHECK int sandbox_collect(struct sandbox *sandbox);
MUST_CHECK int sandbox_judge(struct sandbox *sandbox, int collected, struct rts_err *err);

/*
 * An owner with a loop of its own polls proc.exit_socket and the pipes of `io`, calls sandbox_watch
 * now and then, and ends with sandbox_finish once the program has exited, or else with
 * sandbox_stop.
 */
void sandbox_watch(struct sandbox *sandbox);
/* Kills the sandbox. Fails as resource_limit if it has met a limit, or as cleanup_failed. */
MUST_CHECK int sandbox_stop(struct sandbox *sandbox, struct rts_err *err);

/*
 * Returns the processes of a running sandbox. Under Docker or Podman it asks the engine and keeps
 * the first answer. It waits only a moment, and a later call collects an answer that is slow.
 */
struct process_tree sandbox_processes(struct sandbox *sandbox);

/* {"driver", "limits"}, for a reply. */
jv sandbox_report(const struct sandbox *sandbox);

/* Returns when no process of the sandbox is left. */
void sandbox_release(struct sandbox *sandbox);
#define AUTO_SANDBOX CLEANUP(sandbox_release) struct sandbox

/*
 * For a program whose children will start sandboxes. Under cgroup v2 it may have to move to another
 * cgroup first, and it can do that only while it is alone.
 */
void sandbox_make_room(void);

struct sandbox_swept {
    size_t containers, cgroups;
    size_t leases; /* the directories in runRoot that stood for containers */
};

/* Removes all that this installation's dead sandboxes left. It updates *swept even if it fails. */
MUST_CHECK int sandbox_sweep(const char *driver, const char *installation,
                             struct sandbox_swept *swept, struct rts_err *err);
