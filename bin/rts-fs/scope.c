/* Trusts the flags. Of a model's arguments, it reads only the name of a root. */
#include "scope.h"

#include "confine/confine.h"
#include "tools/tools.h"

static struct root *add_root(struct scope *scope)
{
    scope->roots[scope->count] = ROOT_INIT;
    return &scope->roots[scope->count++];
}

static int add_docs_root(struct scope *scope, const char *given, const struct strv *forbidden,
                         struct rts_err *err)
{
    const char *equals = strchr(given, '=');
    if (!equals)
        return rts_fail(err, RTS_USAGE, "--docs takes NAME=DIR");
    JV_AUTO name = json_string((struct span){ given, (size_t)(equals - given) });
    if (tools_refine_root_name(&name, err) < 0)
        return rts_blame(err, RTS_USAGE, "--docs: NAME");
    if (json_kind(json_find(scope->names, "name", json_str(name))) != JSON_ABSENT)
        return rts_fail(err, RTS_USAGE, "--docs: two roots are named %s", json_str(name));
    json_push_take(&scope->names, JSON_OBJECT_OF("name", name));
    if (root_open_docs(equals + 1, forbidden, add_root(scope), err) < 0)
        return rts_context(err, "--docs %s", json_str(name));
    return 0;
}

int scope_open(struct scope *scope, const struct options *options, struct rts_err *err)
{
    scope->policy = options->root ? POLICY_WORKSPACE : POLICY_DOCS;
    for (size_t i = 0; i < options->docs.len; i++)
        if (add_docs_root(scope, options->docs.items[i], &options->forbidden, err) < 0)
            return -1;
    if (options->root &&
        root_open_workspace(options->root, &options->denied, add_root(scope), err) < 0)
        return -1;
    return options->state ? store_locate(&scope->store, options, scope->roots, err) : 0;
}

void scope_close(struct scope *scope)
{
    while (scope->count > 0)
        root_close(&scope->roots[--scope->count]);
    jv_free(scope->names);
    store_close(&scope->store);
}

int scope_choose(const struct scope *scope, jv arguments, const struct root **ret,
                 struct rts_err *err)
{
    if (scope->policy == POLICY_WORKSPACE) {
        *ret = scope->roots;
        return 0;
    }
    AUTO_BUF known = { 0 };
    JSON_EACH(it, scope->names) {
        const char *name = json_get_str(it.value, "name");
        if (str_eq(name, json_get_str(arguments, "root"))) {
            *ret = &scope->roots[it.index];
            return 0;
        }
        buf_printf(&known, "%s%s", known.len ? ", " : "", name);
    }
    return rts_fail_because(err, RTS_BAD_REQUEST, "unknown_root", "unknown root; the roots are: %s",
                            buf_str(&known));
}

int scope_confine(const struct scope *scope, bool writes, struct rts_err *err)
{
    struct confine_path paths[DOCS_MAX_ROOTS + 1];
    size_t count = 0;
    for (; count < scope->count; count++)
        paths[count] = (struct confine_path){ scope->roots[count].fd, writes };
    if (scope->store.dir >= 0)
        paths[count++] = (struct confine_path){ scope->store.dir, true };
    confine_wipe_environment();
    int r = confine_files(paths, count);
    return r < 0 ? rts_fail_errno(err, r, RTS_SANDBOX_UNAVAILABLE, "cannot apply Landlock") : 0;
}
