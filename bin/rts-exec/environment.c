/* Builds a command's variables. Ours may hold keys, so we copy only the ones that are named. */
#include "environment.h"

#include "init/contract.h"
#include "proxy.h"
#include "system_files.h"

#define STANDARD_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static void add_host_base(bool whole, struct strv *env)
{
    strv_add(env, "LANG=" DEFAULT_LOCALE);
    for (char **pair = environ; *pair; pair++)
        if (whole || str_after(*pair, "LC_"))
            strv_add(env, *pair);
    proc_inherit_env(
        env, STR_LIST("PATH", "HOME", "USERPROFILE", "TEMP", "TMP", "TMPDIR", "LANG", "TERM"));
}

/*
 * Requests to the sandbox's own addresses should not go to the proxy. Node and Python's urllib want
 * "[::1]" here, but that spelling makes httpx fail on every request, so init/local.c covers them.
 * It also covers the others if the caller's loopback is allowed, and those must go to the proxy.
 */
#define NOT_PROXIED "127.0.0.1,localhost,0.0.0.0,::1,sandbox"

static void add_proxy(bool reaches_loopback, struct strv *env)
{
    const char *const *name = STR_LIST("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy");
    for (; *name; name++)
        strv_addf(env, "%s=http://127.0.0.1:%d", *name, INIT_PROXY_PORT);
    for (name = STR_LIST("NO_PROXY", "no_proxy"); *name; name++)
        strv_addf(env, "%s=%s", *name, reaches_loopback ? "sandbox" : NOT_PROXIED);
}

static bool is_set_again(const char *const *pair)
{
    size_t name = strcspn(*pair, "=") + 1;
    for (const char *const *later = pair + 1; *later; later++)
        if (strncmp(*later, *pair, name) == 0)
            return true;
    return false;
}

void environment_build(const struct options *options, struct strv *env)
{
    AUTO_STRV all = { 0 };
    if (options->host_shell)
        add_host_base(options->inherit_all_env, &all);
    else /* an image brings its own PATH */
        STRV_ADD(&all, "HOME=" SANDBOX_HOME, "USER=" SANDBOX_USER, "LOGNAME=" SANDBOX_USER,
                 options->image ? NULL : "PATH=" STANDARD_PATH);
    if (options->has_terminal)
        proc_inherit_env(&all, STR_LIST("TERM", "COLORTERM"));
    if (options_have_proxy(options)) /* without this, Node ignores the proxy variables */
        strv_add(&all, "NODE_USE_ENV_PROXY=1");
    proc_inherit_env(&all, strv_list(&options->inherit_env));
    strv_extend(&all, strv_list(&options->env));
    if (options_have_proxy(options))
        add_proxy(proxy_reaches_loopback(options), &all);

    for (const char *const *pair = strv_list(&all); *pair; pair++)
        if (!is_set_again(pair))
            strv_add(env, *pair);
}
