/* The pieces that turn the checked config into the plan's structs. Private to this folder. */
#pragma once

#include "plan/plan.h"

/* Fills in the whole plan from plan->config and plan->request. It may be called again. */
void plan_resolve(struct plan *plan);

/* Zeroed memory that lasts until plan_free. */
void *plan_allocate(struct plan *plan, size_t count, size_t size);
#define PLAN_LIST(plan, list, count) \
    ((list).len = (count), (list).items = plan_allocate(plan, (list).len, sizeof *(list).items))

/* The strings of the array at `key`, or NULL if there is none. */
const char *const *resolve_strings(struct plan *plan, jv section, const char *key);
struct secret resolve_secret(struct plan *plan, jv source);
struct hook_plan resolve_hook(struct plan *plan, jv hook);
struct price resolve_price(const struct plan *plan, const char *model, const char *api);
/* Reads "image", "entrypoint" and "limits". */
struct sandbox_plan resolve_sandbox(struct plan *plan, jv section);

/* Entries of "tools" or of "mcp", here or in a section: tools.c, servers.c */
void resolve_tools(struct plan *plan, jv entries, enum tool_kind kind, tool_list *into);
void resolve_servers(struct plan *plan, jv entries, bool allows_http, struct job *into);

/* A request whose attachments have been described. The plan takes `image_file` over. */
void resolve_request(struct plan *plan, jv request, int image_file);

/* Each of these reads one section. */
void resolve_models(struct plan *plan, jv config, struct job *into);
void resolve_quotas(struct plan *plan, jv config);
void resolve_egress(struct plan *plan, jv section);
void resolve_guest_tools(struct plan *plan, jv config);
void resolve_precheck(struct plan *plan, jv section);
void resolve_pi(struct plan *plan, jv section);
void resolve_serve(struct plan *plan, jv section);
