/* Turns what our programs say under --describe into MCP's definitions of tools. */
#include "tools.h"

#include "bounds.h"
#include "child.h"

/* `extra` is one more option, or NULL. */
static int describe(const struct group *group, const char *extra, jv *ret, struct rts_err *err)
{
    AUTO_STRV options = { 0 };
    strv_extend(&options, strv_list(&group->options));
    STRV_ADD(&options, "--describe", extra);
    AUTO_CHILD child = { 0 };
    JV_AUTO result = jv_invalid();
    if (child_start(group->program, &options, jv_invalid(), &child, err) < 0 ||
        child_finish(&child, deadline_in(SERVER_DESCRIBE_MS), &result, err) < 0)
        return rts_context(err, "%s", group->program);
    json_replace_take(ret, jv_copy(json_peek(result, "tools")));
    return 0;
}

static jv annotations(const struct group *group, bool only_reads)
{
    /* Repeating an edit can change a file again, so only reading is called idempotent. */
    return JSON_OBJECT_OF("readOnlyHint", only_reads, "destructiveHint", (bool)!only_reads,
                          "idempotentHint", only_reads, "openWorldHint", group->is_open_world);
}

static void add_tool(struct toolbox *box, const struct group *group, jv spec, bool only_reads)
{
    /* The workspace and the docs both have a read_file and a list_dir. */
    const char *own_name = json_get_str(spec, "name");
    JV_AUTO name = toolbox_find(box, own_name) ? json_format("%s_%s", group->name, own_name)
                                               : json_format("%s", own_name);
    jv definition = JSON_OBJECT_OF("name", name, "description", json_peek(spec, "description"),
                                   "inputSchema", json_peek(spec, "parameters"), "annotations",
                                   json_give(annotations(group, only_reads)));
    box->tools.items =
        xrealloc(box->tools.items, (box->tools.len + 1) * sizeof(struct offered_tool));
    box->tools.items[box->tools.len++] =
        (struct offered_tool){ group, xstrdup(own_name), definition };
}

static int load_group(struct toolbox *box, enum group_id id, struct rts_err *err)
{
    const struct group *group = &box->groups[id];
    JV_AUTO specs = jv_invalid();
    JV_AUTO readers = jv_invalid();
    if (describe(group, NULL, &specs, err) < 0 ||
        (id == GROUP_FILES && describe(group, "--read-only", &readers, err) < 0))
        return -1;
    JSON_EACH(it, specs)
        add_tool(box, group, it.value,
                 id == GROUP_DOCS || id == GROUP_FETCH || json_contains(readers, it.value));
    return 0;
}

int toolbox_load(struct toolbox *box, struct rts_err *err)
{
    for (enum group_id id = 0; id < GROUP_COUNT; id++)
        if (box->groups[id].is_on && load_group(box, id, err) < 0)
            return -1;
    return 0;
}

const struct offered_tool *toolbox_find(const struct toolbox *box, const char *name)
{
    LIST_EACH(tool, box->tools)
        if (str_eq(tool_name(tool), name))
            return tool;
    return NULL;
}

void toolbox_free(struct toolbox *box)
{
    for (enum group_id id = 0; id < GROUP_COUNT; id++)
        strv_free(&box->groups[id].options);
    LIST_EACH(tool, box->tools) {
        free(tool->own_name);
        jv_free(tool->definition);
    }
    free(box->tools.items);
}
