/*
 * strain WHAT AMOUNT [LINGER-MS]: takes up to AMOUNT of something and prints how much it got. If
 * that was less, it lingers and exits with 3.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MEBIBYTE = 1 << 20, FELL_SHORT = 3 };

static int map_mebibyte(int sharing)
{
    char *memory = mmap(NULL, MEBIBYTE, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -1;
    memset(memory, 1, MEBIBYTE);
    return 0;
}

static int take_memory(void)
{
    return map_mebibyte(MAP_PRIVATE);
}

static int take_shared_memory(void)
{
    return map_mebibyte(MAP_SHARED);
}

static int take_process(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0); /* unreaped, it keeps its place */
    return child < 0 ? -1 : 0;
}

static int take_cpu_millisecond(void)
{
    static clock_t taken;
    for (taken += CLOCKS_PER_SEC / 1000; clock() < taken;)
        continue;
    return 0;
}

static const struct {
    const char *name;
    int (*take)(void);
} resources[] = {
    { "memory", take_memory },
    { "shared", take_shared_memory },
    { "processes", take_process },
    { "cpu", take_cpu_millisecond },
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc >= 3 && i < sizeof resources / sizeof *resources; i++) {
        if (strcmp(argv[1], resources[i].name) != 0)
            continue;
        long wanted = strtol(argv[2], NULL, 10), got = 0;
        while (got < wanted && resources[i].take() == 0)
            got++;
        dprintf(STDOUT_FILENO, "%ld\n", got);
        if (got < wanted && argc > 3)
            usleep((useconds_t)strtol(argv[3], NULL, 10) * 1000);
        return got < wanted ? FELL_SHORT : 0;
    }
    return 2;
}
