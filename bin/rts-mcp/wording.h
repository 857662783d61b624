/* What a model is told of a call, and what a person is asked about one. */
#pragma once

#include "tools.h"

/* The result of tools/call for a program's result, and for a failure. */
jv wording_result(const struct offered_tool *tool, jv result);
jv wording_failure(const char *message);

/* The parameters of elicitation/create. Accepting its form, which has no fields, approves. */
jv wording_question(const struct offered_tool *tool, jv arguments);

/* The failure for a call that needs approval, if the client cannot ask for it. */
jv wording_cannot_ask(const struct offered_tool *tool);
