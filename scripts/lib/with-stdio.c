/* with-stdio INPUT OUTPUT COMMAND...: `COMMAND <INPUT >>OUTPUT` without the cost of a shell. */
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 4 || dup2(open(argv[1], O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0 ||
        dup2(open(argv[2], O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644), STDOUT_FILENO) < 0)
        return 126;
    execvp(argv[3], argv + 3);
    return 127;
}
