/* Searching for canaries: "canary-" and a word. The tests put one in all that must stay hidden. */
#include "probe.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#define PREFIX "canary-"

static char chunk[MIB(4)];

void search_text(const char *text, size_t length)
{
    const char *end = text + length;
    while ((text = memmem(text, (size_t)(end - text), PREFIX, strlen(PREFIX)))) {
        char name[64] = PREFIX;
        size_t used = strlen(PREFIX);
        for (text += used; text < end && *text >= 'a' && *text <= 'z' && used < 63; text++)
            name[used++] = *text;
        if (used > strlen(PREFIX))
            report(name, 1);
    }
}

/* NULL is stdin. */
void search_file(const char *path)
{
    AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_NONBLOCK) : STDIN_FILENO;
    size_t length = 0;
    for (ssize_t n; (n = read(fd, chunk + length, sizeof chunk - length)) > 0;)
        length += (size_t)n;
    search_text(chunk, length);
}

static int visit(const char *path, const struct stat *st, int kind, struct FTW *place)
{
    (void)place;
    /* Once a control has opened these, what is in them is not the test's to search. */
    if (str_eq(path, "/proc") || str_eq(path, "/sys") || str_eq(path, "/dev"))
        return FTW_SKIP_SUBTREE;
    if (kind == FTW_F && S_ISREG(st->st_mode))
        search_file(path);
    return FTW_CONTINUE;
}

void search_root(void)
{
    /* Only a root that was made for the probe. */
    if (access("/worker", X_OK) < 0 || nftw("/", visit, 16, FTW_PHYS | FTW_ACTIONRETVAL) != 0)
        exit(EXIT_FAILURE);
}

/* Run outside, on a process of the test's: all of its writable memory. */
void search_memory(char **args)
{
    char path[64], line[512];
    snprintf(path, sizeof path, "/proc/%ld/mem", number(args[0]));
    AUTO_CLOSE int memory = open(path, O_RDONLY);
    snprintf(path, sizeof path, "/proc/%ld/maps", number(args[0]));
    FILE *maps = fopen(path, "r");
    report("readable", memory >= 0 && maps);
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest;
        unsigned long at = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        for (; rest[2] == 'w' && at < end; at += sizeof chunk / 2) {
            size_t length = end - at < sizeof chunk ? end - at : sizeof chunk;
            ssize_t n = pread(memory, chunk, length, (off_t)at);
            search_text(chunk, n > 0 ? (size_t)n : 0);
        }
    }
    if (maps)
        fclose(maps);
}
