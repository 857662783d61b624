/*
 * What a command gives its sandbox's init: a line with a path to open, and then a request to the
 * proxy. No path leads out of a process's folder or to its mounts, and a request that is not for a
 * local server is left as it was.
 */
#include "fuzz.h"

#include "../../bin/rts-exec/init/local.h"
#include "../../bin/rts-exec/init/proc_files.h"

#include <fcntl.h>
#include <sys/socket.h>

/* Every connection succeeds, and leads to /dev/null. */
WRAP(socket);
int fake_socket(int domain, int type, int protocol)
{
    (void)domain, (void)type, (void)protocol;
    return open("/dev/null", O_WRONLY | O_CLOEXEC);
}

WRAP(connect);
int fake_connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    (void)fd, (void)address, (void)length;
    return 0;
}

static void fuzz(struct span input)
{
    AUTO_FREE char *path = fuzz_line_str(&input);
    int64_t pid;
    const char *name = proc_files_parse(path, &pid);
    REQUIRE(!name || (pid != 1 && pid >= 0 && !strchr(name, '.') && !strstr(name, "mount")));

    AUTO_FREE char *before = xasprintf("%.*s", (int)input.len, input.data);
    AUTO_FREE char *request = xstrdup(before);
    size_t skip = 0;
    AUTO_CLOSE int server = local_connect(-1, request, &skip);
    REQUIRE(server < 0 ? str_eq(request, before) : skip > 0 && skip <= strlen(before));
}
