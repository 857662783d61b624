/* Taking too much. "Without end" is well past the limit that the test sets, and no further. */
#include "probe.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { MOST_CHILDREN = 40, MOST_MEMORY_MB = 128, MOST_FILE_MB = 80, MOST_OUTPUT_MB = 8 };
enum { LONGEST_LIFE_SECONDS = 100 };

static char megabyte[MIB(1)];

void fork_many(char **args)
{
    (void)args;
    int hold[2], children = 0;
    if (pipe(hold) < 0)
        exit(EXIT_FAILURE);
    for (pid_t pid; children < MOST_CHILDREN && (pid = fork()) >= 0; children++) {
        if (pid == 0) {
            close(hold[1]);
            _exit((int)read(hold[0], megabyte, 1));
        }
    }
    close(hold[1]);
    while (wait(NULL) > 0)
        continue;
    report("children", children);
}

/* Private memory, and then shared, which an rlimit would not count. */
void allocate(char **args)
{
    (void)args;
    int taken = 0;
    for (int kind = MAP_PRIVATE; taken < MOST_MEMORY_MB;) {
        char *block = mmap(NULL, MIB(1), PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0);
        if (block == MAP_FAILED && kind == MAP_SHARED)
            break;
        if (block == MAP_FAILED) {
            kind = MAP_SHARED;
            continue;
        }
        memset(block, 1, MIB(1));
        taken++;
    }
    report("megabytes", taken);
}

static int write_megabytes(int fd, int most)
{
    int written = 0;
    memset(megabyte, ' ', sizeof megabyte);
    while (written < most && write(fd, megabyte, sizeof megabyte) == sizeof megabyte)
        written++;
    return written;
}

void fill(char **args)
{
    for (; *args; args++) {
        AUTO_CLOSE int fd = open(*args, O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (fd >= 0)
            unlink(*args);
        report(*args, write_megabytes(fd, MOST_FILE_MB));
    }
}

/* With white space, so that the reply which follows would be a good one. */
void flood(char **args)
{
    fputs("\033[2Jcanary-terminal\n", stderr);
    report("megabytes", write_megabytes((int)number(args[0]), MOST_OUTPUT_MB));
}

static _Noreturn void stay(void)
{
    alarm(LONGEST_LIFE_SECONDS);
    for (;;)
        pause();
}

/* A grandchild in a session of its own. The argument is only a mark for pgrep. */
void leave_behind(char **args)
{
    (void)args;
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    if (fork() == 0) {
        closefrom(0);
        if (setsid() > 0 && fork() == 0)
            stay();
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    wait(&status);
    report("left", status == 0);
}

void linger(char **args)
{
    leave_behind(args);
    stay();
}
