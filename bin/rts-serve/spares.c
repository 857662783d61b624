/* Keeps at least serve.spareSandboxes runners waiting, oldest first. */
#include "spares.h"

#include "bounds.h"
#include "children.h"
#include "protocol.h"
#include "settings.h"
#include "watch.h"

#include "cli/cli.h"

#include <sys/param.h>
#include <sys/queue.h>

struct spare {
    TAILQ_ENTRY(spare) place;
    struct watch link;
    bool is_ready;
    deadline_t retires; /* set if it has no sandbox. Given a turn, it tries again */
};

static TAILQ_HEAD(, spare) spares = TAILQ_HEAD_INITIALIZER(spares);
static size_t count, ready;
static unsigned generation; /* counts the dismissals */
static deadline_t refill_at, paused_until;
static jv problem; /* the last one, until a turn has been given a sandbox again */

static size_t wanted(void)
{
    static long processors;
    processors = processors ?: sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)(settings.plan.serve.spares ?: MIN(SERVE_RESERVED_SPARES + 2 * processors, 32));
}

static int remove_spare(struct spare *spare)
{
    int link = watch_take(&spare->link);
    TAILQ_REMOVE(&spares, spare, place);
    count--;
    ready -= spare->is_ready;
    free(spare);
    return link;
}

static void on_note(void *context)
{
    struct spare *spare = context;
    JV_AUTO note = jv_invalid();
    AUTO_CLOSE int unused = -1;
    if (link_receive(spare->link.fd, &note, &unused) < 0) {
        close(remove_spare(spare));
        paused_until = deadline_in(SERVE_RESTART_MS);
        return;
    }
    ready += !spare->is_ready;
    spare->is_ready = true;
    if (!json_has(note, "problem"))
        return;
    spare->retires = deadline_in(SERVE_RETRY_MS);
    if (!json_equal(json_peek(note, "problem"), problem))
        cli_say("warning: %s", json_get_text(note, "problem").data);
    json_replace_take(&problem, jv_copy(json_peek(note, "problem")));
}

static void add_spare(int link)
{
    struct spare *spare = xcalloc(1, sizeof *spare);
    spare->link.fd = link;
    watch_start(&spare->link, POLLIN, on_note, spare);
    TAILQ_INSERT_TAIL(&spares, spare, place);
    count++;
}

size_t spares_ready(void)
{
    return ready;
}

bool spares_are_scarce(void)
{
    return ready <= MIN(SERVE_RESERVED_SPARES, wanted() - 1);
}

int spares_take(unsigned *ret_generation)
{
    *ret_generation = generation;
    struct spare *spare = TAILQ_FIRST(&spares);
    while (!spare->is_ready)
        spare = TAILQ_NEXT(spare, place);
    if (!spare->retires)
        json_replace_take(&problem, jv_invalid());
    int link = remove_spare(spare);
    refill_at = spares_are_scarce() ? 0 : deadline_in(SERVE_REFILL_MS);
    return link;
}

/* Its replacement may be here already. If it were turned away, a busy service would reuse none. */
void spares_give_back(int link, unsigned taken_in)
{
    if (taken_in == generation && count < 2 * wanted())
        add_spare(link);
    else
        close(link);
}

const char *spares_problem(void)
{
    for (const struct spare *spare = TAILQ_FIRST(&spares); spare; spare = TAILQ_NEXT(spare, place))
        if (spare->is_ready && !spare->retires)
            return NULL;
    return json_str(problem);
}

void spares_dismiss(void)
{
    generation++;
    while (!TAILQ_EMPTY(&spares))
        close(remove_spare(TAILQ_FIRST(&spares)));
}

void spares_refill_now(void)
{
    refill_at = 0;
}

deadline_t spares_advance(void)
{
    for (struct spare *spare = TAILQ_FIRST(&spares), *next; spare; spare = next) {
        next = TAILQ_NEXT(spare, place);
        if (spare->retires && deadline_left_ms(spare->retires) == 0)
            close(remove_spare(spare));
    }
    while (count < wanted()) {
        if (deadline_left_ms(MAX(refill_at, paused_until)) > 0)
            return MAX(refill_at, paused_until);
        int link = children_fork(CHILD_RUNNERS);
        if (link < 0)
            return paused_until = deadline_in(SERVE_RESTART_MS);
        add_spare(link);
    }
    return NO_DEADLINE;
}
