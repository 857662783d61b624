/*
 * Takes each call through its steps. The programs decide what is allowed and what needs approval.
 * Distrusts the client's answers: an approval is good for one run of exactly the call that was
 * shown, because that call stays here and the client gets only a random name for it.
 */
#include "calls.h"

#include "wording.h"

/* The key of our only question in inputRequests and inputResponses. */
#define QUESTION_KEY "approval"

static bool owes_answer(const struct call *call)
{
    return json_kind(call->request.id) != JSON_ABSENT;
}

static void drop(struct calls *calls, struct call *call)
{
    child_end(&call->child);
    jv_free(call->request.id);
    jv_free(call->arguments);
    jv_free(call->checked);
    calls->len--;
    memmove(call, call + 1, (size_t)(calls->items + calls->len - call) * sizeof *call);
}

static void conclude_take(struct calls *calls, struct call *call, jv result)
{
    rpc_answer_take(&call->request, result);
    drop(calls, call);
}

static bool has_room(const struct calls *calls, size_t bytes)
{
    LIST_EACH(call, *calls)
        bytes += call->bytes;
    return calls->len < SERVER_MAX_CALLS && bytes <= SERVER_MAX_HELD_BYTES;
}

/* A client need not come back after input_required, so such calls give way to new ones. */
static bool make_room(struct calls *calls, size_t bytes)
{
    for (size_t i = 0; i < calls->len && !has_room(calls, bytes);) {
        struct call *call = &calls->items[i];
        if (call->step == STEP_ASK && !owes_answer(call))
            drop(calls, call);
        else
            i++;
    }
    return has_room(calls, bytes);
}

static void adopt_request(struct call *call, const struct request *request)
{
    call->request = *request;
    call->request.id = jv_copy(request->id);
}

void calls_add(struct calls *calls, const struct request *request, const struct offered_tool *tool,
               jv arguments)
{
    size_t bytes = json_size(arguments);
    if (!make_room(calls, bytes)) {
        rpc_answer_take(request, wording_failure("too many calls are unfinished; wait for one of "
                                                 "them, and then try again"));
        return;
    }
    struct call *call = &calls->items[calls->len++];
    *call = (struct call){
        .tool = tool, .arguments = jv_copy(arguments), .checked = jv_invalid(), .bytes = bytes
    };
    adopt_request(call, request);
}

static void ask(struct call *call)
{
    JV_AUTO question = wording_question(call->tool, call->checked);
    call->step = STEP_ASK;
    call->expires = deadline_in(SERVER_APPROVAL_MS);
    random_text(call->token, SERVER_TOKEN_CHARS, ALPHABET_ALNUM);
    if (!call->request.is_modern) {
        rpc_send(call->request.out, call->token, "elicitation/create", question);
        return;
    }
    JV_AUTO wanted = JSON_OBJECT_OF("method", "elicitation/create", "params", question);
    rpc_answer_take(&call->request, JSON_OBJECT_OF("resultType", "input_required", "inputRequests",
                                                   json_give(JSON_OBJECT_OF(QUESTION_KEY, wanted)),
                                                   "requestState", (const char *)call->token));
    json_replace_take(&call->request.id, jv_invalid());
}

static struct call *find_asked(struct calls *calls, const char *token, bool is_modern)
{
    LIST_EACH(call, *calls)
        if (call->step == STEP_ASK && call->request.is_modern == is_modern &&
            str_eq(call->token, token))
            return call;
    return NULL;
}

static void take_verdict(struct calls *calls, struct call *call, jv answer)
{
    if (str_eq(json_get_str(answer, "action"), "accept"))
        call->step = STEP_APPROVED;
    else
        conclude_take(calls, call, wording_failure("a person did not approve this"));
}

void calls_resume(struct calls *calls, const struct request *request,
                  const struct offered_tool *tool, jv arguments, jv params)
{
    struct call *call = find_asked(calls, json_get_str(params, "requestState"), true);
    if (!call || deadline_left_ms(call->expires) == 0 || call->tool != tool ||
        !json_equal(call->arguments, arguments)) {
        rpc_refuse(request, RPC_INVALID_PARAMS,
                   "requestState is not for this call, or has been used or has expired; send the "
                   "call again without it");
        return;
    }
    adopt_request(call, request);
    jv answer = json_peek(json_peek(params, "inputResponses"), QUESTION_KEY);
    if (!request->can_ask)
        conclude_take(calls, call, wording_cannot_ask(tool));
    else if (!json_get_str(answer, "action"))
        ask(call);
    else
        take_verdict(calls, call, answer);
}

void calls_take_response(struct calls *calls, jv response)
{
    struct call *call = find_asked(calls, json_get_str(response, "id"), false);
    if (call && json_has(response, "error"))
        conclude_take(calls, call,
                      wording_failure("this needs a person's approval, and the MCP client failed "
                                      "to ask for it"));
    else if (call)
        take_verdict(calls, call, json_peek(response, "result"));
}

struct call *calls_find(struct calls *calls, jv id)
{
    LIST_EACH(call, *calls)
        if (owes_answer(call) && json_equal(call->request.id, id))
            return call;
    return NULL;
}

static void withdraw_question(const struct call *call)
{
    JV_AUTO params = JSON_OBJECT_OF("requestId", call->token);
    if (call->step == STEP_ASK && !call->request.is_modern)
        rpc_send(call->request.out, NULL, "notifications/cancelled", params);
}

void calls_cancel(struct calls *calls, struct call *call)
{
    withdraw_question(call);
    if (!call_is_running(call)) {
        drop(calls, call);
        return;
    }
    /* The call keeps its place until its program has gone, so that we need not wait here. */
    json_replace_take(&call->request.id, jv_invalid());
    proc_dismiss(&call->child.proc);
}

static int start_program(struct call *call, struct rts_err *err)
{
    const struct offered_tool *tool = call->tool;
    AUTO_STRV options = { 0 };
    strv_extend(&options, strv_list(&tool->group->options));
    if (call->step != STEP_TRY)
        strv_add(&options, call->step == STEP_CHECK ? "--check" : "--approve");
    if (tool_is_of_fs(tool))
        strv_add(&options, tool->own_name);
    jv input = call->step == STEP_APPROVED ? call->checked : call->arguments;
    return child_start(tool->group->program, &options, input, &call->child, err);
}

void calls_start(struct calls *calls)
{
    size_t running = 0;
    LIST_EACH(call, *calls)
        running += call_is_running(call);
    for (size_t i = 0; i < calls->len && running < SERVER_MAX_RUNNING;) {
        struct call *call = &calls->items[i];
        struct rts_err err = { 0 };
        if (call_is_running(call) || call->step == STEP_ASK)
            i++;
        else if (start_program(call, &err) == 0)
            running++;
        else
            conclude_take(calls, call, wording_failure(err.message));
    }
}

void calls_advance(struct calls *calls, struct call *call)
{
    if (!owes_answer(call)) {
        drop(calls, call);
        return;
    }
    struct rts_err err = { 0 };
    JV_AUTO result = jv_invalid();
    int r = child_finish(&call->child, NO_DEADLINE, &result, &err);
    bool needs_approval = r < 0 && err.code == RTS_APPROVAL_REQUIRED && call->step == STEP_TRY;
    if (needs_approval && call->request.can_ask) {
        call->step = STEP_CHECK;
    } else if (r < 0) {
        conclude_take(calls, call,
                      needs_approval ? wording_cannot_ask(call->tool)
                                     : wording_failure(err.message));
    } else if (call->step == STEP_CHECK) {
        /* rts-fs gives the path that a link really leads to. rts-exec changes nothing. */
        bool is_rewritten = json_has(result, "arguments");
        call->checked = jv_copy(is_rewritten ? json_peek(result, "arguments") : call->arguments);
        ask(call);
    } else {
        conclude_take(calls, call, wording_result(call->tool, result));
    }
}

bool calls_are_busy(const struct calls *calls)
{
    LIST_EACH(call, *calls)
        if (call->step != STEP_ASK)
            return true;
    return false;
}

void calls_end(struct calls *calls, const char *why)
{
    /* All the programs are told first, so that they stop side by side. */
    LIST_EACH(call, *calls)
        proc_dismiss(&call->child.proc);
    while (calls->len > 0) {
        if (owes_answer(calls->items))
            rpc_answer_take(&calls->items->request, wording_failure(why));
        drop(calls, calls->items);
    }
}
