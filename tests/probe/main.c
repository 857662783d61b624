/* probe ACT [ARGUMENT]...: does it, and prints what came of it as a worker's reply. */
#include "probe.h"

#include <signal.h>
#include <stdio.h>

static char findings[KIB(16)];

void report(const char *name, long value)
{
    size_t used = strlen(findings);
    snprintf(findings + used, sizeof findings - used, "%s=%ld\\n", name, value);
}

static void say(char **args)
{
    exit(puts(args[0]) < 0);
}

static const struct {
    const char *name;
    int arguments;
    act_fn *run;
} acts[] = {
    { "look", 5, look },
    { "bait", 3, lay_bait },
    { "privileges", 0, look_at_privileges },
    { "memory", 1, search_memory },
    { "fork", 0, fork_many },
    { "allocate", 0, allocate },
    { "fill", 2, fill },
    { "flood", 1, flood },
    { "linger", 1, linger },
    { "leave", 1, leave_behind },
    { "requests", 0, misuse_requests },
    { "connections", 0, misuse_connections },
    { "overstay", 1, overstay },
    { "carry", 3, carry },
    { "say", 1, say },
};

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    if (argc == 1) /* it has taken the place of the bundled worker, which gets no arguments */
        overstay((char *[]){ "100", NULL });
    if (str_eq(argv[1], "when-fed")) { /* a service starts it before its turn has come */
        while (getchar() != EOF)
            continue;
        argc--, argv++;
    }
    for (size_t i = 0; i < ARRAY_LEN(acts); i++) {
        if (argc == acts[i].arguments + 2 && str_eq(argv[1], acts[i].name)) {
            acts[i].run(argv + 2);
            return printf("{\"ok\":true,\"text\":\"%sdone=1\"}\n", findings) < 0;
        }
    }
    fputs("probe: unknown act, or the wrong number of arguments\n", stderr);
    return 2;
}
