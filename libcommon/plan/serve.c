/* The config's "serve" section. */
#include "plan/keys.h"
#include "plan/resolve.h"

static const struct field tls_keys[] = {
    { "certFile", F_STRING, .required = true, .refine = config_refine_path },
    { "keyFile", F_STRING, .required = true, .refine = config_refine_path },
    { 0 },
};

const struct field config_serve_keys[] = {
    { "socket", F_STRING, .refine = config_refine_path },
    { "listen", F_STRING, .min = 1 },
    { "token", F_ANY, .refine = config_refine_own_secret },
    { "tls", F_OBJECT, .fields = tls_keys },
    { "allowHttp", F_BOOL },
    { "spareSandboxes", F_INT, .min = 1, .max = 256 },
    { "maxTurnsPerRunner", F_INT, .min = 1, .max = 10000, .fallback = "100" },
    { "maxWaiting", F_INT, .min = 1, .max = 100000, .fallback = "10000" },
    { 0 },
};

int config_settle_serve(jv *config, struct rts_err *err)
{
    JV_AUTO section = jv_copy(json_peek(*config, "serve"));
    if (json_has(section, "listen") && !json_has(section, "token"))
        return rts_fail(err, RTS_BAD_CONFIG, "serve: has \"listen\", and so needs a \"token\"");
    if (json_kind(section) == JSON_OBJECT && !json_has(section, "socket"))
        json_set_take(&section, "socket",
                      json_format("%s/serve.sock", json_get_str(*config, "runRoot")));
    json_set(config, "serve", section);
    return 0;
}

void resolve_serve(struct plan *plan, jv section)
{
    plan->serve = (struct serve_plan){
        .socket = json_get_str(section, "socket"),
        .listen = json_get_str(section, "listen"),
        .token = resolve_secret(plan, json_peek(section, "token")),
        .certificate_file = json_get_str(json_peek(section, "tls"), "certFile"),
        .key_file = json_get_str(json_peek(section, "tls"), "keyFile"),
        .allows_http = json_get_bool(section, "allowHttp"),
        .spares = json_get_int(section, "spareSandboxes", 0),
        .runner_turns = json_get_int(section, "maxTurnsPerRunner", 0),
        .max_waiting = json_get_int(section, "maxWaiting", 0),
    };
}

void config_file_add_serve(struct config_file *file)
{
    if (!json_has(file->content, "serve"))
        json_set_take(&file->content, "serve", jv_object());
}
