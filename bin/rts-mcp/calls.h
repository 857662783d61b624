/* The unfinished calls of tools: their order, their programs and their approval. */
#pragma once

#include "bounds.h"
#include "child.h"
#include "rpc.h"
#include "tools.h"

/* A call goes through these in order, and may end after any run of its program. */
enum step {
    STEP_TRY,      /* run it unapproved; the program refuses if it needs approval */
    STEP_CHECK,    /* have the program say what would really be done */
    STEP_ASK,      /* wait for a person's answer */
    STEP_APPROVED, /* run it with --approve */
};

struct call {
    /* The id is absent while nobody awaits an answer: after input_required, or a cancellation. */
    struct request request;
    const struct offered_tool *tool;
    jv arguments; /* as the client sent them */
    jv checked;   /* as the person is shown them, and as they are run once approved */
    size_t bytes;
    enum step step;
    struct child child;
    char token[SERVER_TOKEN_CHARS + 1]; /* the question's id, or its request state */
    deadline_t expires;
};

/* Oldest first. Starts as { 0 }. */
struct calls {
    struct call items[SERVER_MAX_CALLS];
    size_t len;
};

static inline bool call_is_running(const struct call *call)
{
    return call->child.proc.pid > 0;
}

/* Takes a new tools/call. It starts at a later calls_start. */
void calls_add(struct calls *calls, const struct request *request, const struct offered_tool *tool,
               jv arguments);

/* Takes a tools/call that repeats an earlier one, with our request state and a person's answer. */
void calls_resume(struct calls *calls, const struct request *request,
                  const struct offered_tool *tool, jv arguments, jv params);

/* Takes the client's response to an elicitation/create. */
void calls_take_response(struct calls *calls, jv response);

/* The call that owes an answer to this id, or NULL. */
struct call *calls_find(struct calls *calls, jv id);

/* Stops a call, which then gets no answer. */
void calls_cancel(struct calls *calls, struct call *call);

/* Starts the programs of waiting calls, as far as there is room. */
void calls_start(struct calls *calls);

/* Goes on with a call whose program has ended. This may move the later calls forward. */
void calls_advance(struct calls *calls, struct call *call);

/* Whether any call can go on without a word from the client. */
bool calls_are_busy(const struct calls *calls);

/* Stops all calls, and fails those that owe an answer with this message. */
void calls_end(struct calls *calls, const char *why);
