/* Checks for the kinds of value that recur in the config. No message quotes a possible secret. */
#include "plan/keys.h"

#include "base/file.h"
#include "base/text.h"
#include "base/zone.h"
#include "conversation/chat.h"

#include <strings.h>
#include <sys/stat.h>

static bool has_space_or_control(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text <= ' ' || *text == 0x7F)
            return true;
    return false;
}

int config_refine_path(jv *value, struct rts_err *err)
{
    const char *path = json_str(*value);
    if (strlen(path) > RTS_MAX_PATH_CHARS)
        return rts_fail(err, RTS_TOO_LARGE, "is longer than %d bytes", RTS_MAX_PATH_CHARS);
    if (!str_after(path, "~/"))
        return field_require(*path == '/', "must be an absolute path, or start with ~/", err);
    AUTO_FREE char *expanded = path_in_home(path);
    if (expanded)
        json_replace_take(value, json_from_str(expanded));
    return field_require(expanded, "starts with ~/, but there is no home directory", err);
}

int config_refine_readable(jv *value, struct rts_err *err)
{
    if (config_refine_path(value, err) < 0)
        return -1;
    struct stat st;
    const char *path = json_str(*value);
    if (access(path, R_OK) < 0 || stat(path, &st) < 0)
        return rts_fail_errno(err, -errno, RTS_BAD_REQUEST, "cannot read %s as uid %u", path,
                              geteuid());
    return field_require(!S_ISDIR(st.st_mode), "must be a file, not a directory", err);
}

int config_refine_url(jv *value, struct rts_err *err)
{
    json_replace_take(value, json_string(text_trim(json_text(*value))));
    const char *url = json_str(*value);
    if (strncasecmp(url, "https://", 8) != 0 && strncasecmp(url, "http://", 7) != 0)
        return rts_fail(err, RTS_BAD_REQUEST, "must be a URL that starts with https:// or http://");
    if (strlen(url) > RTS_MAX_URL_CHARS)
        return rts_fail(err, RTS_TOO_LARGE, "is longer than %d bytes", RTS_MAX_URL_CHARS);
    return field_require(!has_space_or_control(url) && !strchr(url, '#'),
                         "must have no space, control character or #fragment", err);
}

int config_refine_name(jv *value, struct rts_err *err)
{
    if (chat_is_name(json_str(*value), RTS_MAX_NAME_CHARS))
        return 0;
    return rts_fail(err, RTS_BAD_REQUEST,
                    "must be a lowercase letter followed by at most %d of a-z, 0-9 and _",
                    RTS_MAX_NAME_CHARS - 1);
}

int config_refine_word(jv *value, struct rts_err *err)
{
    return field_require(str_is_made_of(json_str(*value), ALPHABET_ALNUM "_-"),
                         "may hold only letters, digits, _ and -", err);
}

int config_refine_dotted_word(jv *value, struct rts_err *err)
{
    return field_require(str_is_made_of(json_str(*value), ALPHABET_ALNUM "_-."),
                         "may hold only letters, digits, _, - and .", err);
}

int config_refine_unique(jv *value, struct rts_err *err)
{
    JV_AUTO seen = jv_object();
    JSON_EACH(it, *value) {
        const char *name = json_get_str(it.value, "name");
        if (json_has(seen, name))
            return rts_fail(err, RTS_BAD_REQUEST, "has the name \"%s\" twice", name);
        json_set(&seen, name, jv_true());
    }
    return 0;
}

static int check_argv(jv argv, struct rts_err *err)
{
    JSON_EACH(it, argv)
        if (!json_str(it.value))
            return rts_fail(err, RTS_BAD_REQUEST, "item %zu must be a string without NUL",
                            it.index);
    return field_require(json_text(json_at(argv, 0)).len > 0, "must start with a program", err);
}

int config_refine_command(jv *value, struct rts_err *err)
{
    if (check_argv(*value, err) < 0)
        return -1;
    JV_AUTO program = jv_copy(json_at(*value, 0));
    if (strchr(json_str(program), '/') && config_refine_path(&program, err) < 0)
        return rts_context(err, "the program");
    json_set_at_take(value, 0, json_take(&program));
    return 0;
}

int config_refine_entrypoint(jv *value, struct rts_err *err)
{
    if (check_argv(*value, err) < 0)
        return -1;
    return field_require(*json_str(json_at(*value, 0)) != '-', "must not start with an option",
                         err);
}

int config_refine_image(jv *value, struct rts_err *err)
{
    const char *image = json_str(*value);
    return field_require(*image && *image != '-' && !has_space_or_control(image),
                         "must be an image's name, without spaces or a leading -", err);
}

int config_refine_header_name(jv *value, struct rts_err *err)
{
    return field_require(str_is_made_of(json_str(*value), ALPHABET_ALNUM "-_"),
                         "must be a header's name, such as api-key", err);
}

int config_refine_positive(jv *value, struct rts_err *err)
{
    return field_require(json_number(*value, 0) > 0, "must be above 0", err);
}

int config_refine_not_blank(jv *value, struct rts_err *err)
{
    return field_require(text_trim(json_text(*value)).len > 0, "must not be blank", err);
}

int config_refine_time_zone(jv *value, struct rts_err *err)
{
    return field_require(
        zone_exists(json_str(*value)),
        "is not a time zone that this machine knows; use a name such as Europe/Oslo "
        "(the tzdata package has them)",
        err);
}

static int refine_variable(jv *value, struct rts_err *err)
{
    return field_require(str_is_made_of(json_str(*value), ALPHABET_ALNUM "_"),
                         "must be the name of an environment variable, without $ and not its value",
                         err);
}

int config_refine_secret(jv *value, struct rts_err *err)
{
    static const struct field sources[] = {
        { "env", F_STRING, .refine = refine_variable },
        { "file", F_STRING, .refine = config_refine_path },
        { "command", F_ARRAY, .refine = config_refine_command },
        { "host", F_BOOL },
        { 0 },
    };
    if (json_kind(*value) == JSON_OBJECT && fields_check(*value, sources, value, err) < 0)
        return -1;
    bool one_source = json_kind(*value) == JSON_OBJECT && json_len(*value) == 1 &&
                      json_has(*value, "host") == json_get_bool(*value, "host");
    return field_require(one_source,
                         "must say where the secret is, not hold it: one of {\"env\":NAME}, "
                         "{\"file\":PATH}, {\"command\":[...]} or {\"host\":true}",
                         err);
}

int config_refine_own_secret(jv *value, struct rts_err *err)
{
    if (config_refine_secret(value, err) < 0)
        return -1;
    return field_require(!json_has(*value, "host"),
                         "cannot come from a host, because it is needed before any turn", err);
}

int config_refine_variables(jv *value, struct rts_err *err)
{
    JSON_EACH(it, *value) {
        const char *name = json_str(it.key);
        if (!name || !*name || strchr(ALPHABET_DIGITS, *name) ||
            name[strspn(name, ALPHABET_ALNUM "_")])
            return rts_fail(err, RTS_BAD_REQUEST, "\"%.64s\" is not a variable's name",
                            json_text(it.key).data);
    }
    return 0;
}

void config_find_secrets(jv value, const char *source, struct strv *into)
{
    if (json_get_str(value, source))
        strv_add(into, json_get_str(value, source));
    JSON_EACH(it, value) {
        /* The keys of these two are the operator's own words, so neither is itself a secret. */
        if (str_in(json_str(it.key), STR_LIST("env", "headers")))
            JSON_EACH(each, it.value)
                config_find_secrets(each.value, source, into);
        else if (!str_in(json_str(it.key), STR_LIST("parameters", "modelParams")))
            config_find_secrets(it.value, source, into);
    }
}
