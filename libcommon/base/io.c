/* Reads and writes. Distrusts the other end: it may flood, stall or vanish. */
#include "base/io.h"

#include "base/bounds.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

ssize_t io_read_some(int fd, size_t max, struct buf *into)
{
    if (into->len > max)
        return -EFBIG;
    /* Small at first: most inputs are short, and untouched pages cost nothing. */
    size_t wanted = MIN(max - into->len, MAX(into->len, (size_t)KIB(8))) + 1;
    ssize_t n = read(fd, buf_reserve(into, wanted), wanted);
    if (n < 0)
        return errno == EINTR ? -EAGAIN : -errno;
    buf_resize(into, into->len + (size_t)n);
    return into->len > max ? -EFBIG : n;
}

int io_read_all(int fd, size_t max, deadline_t deadline, struct buf *into)
{
    for (;;) {
        int r = wait_fd(fd, POLLIN, deadline);
        if (r < 0)
            return r;
        ssize_t n = io_read_some(fd, max, into);
        if (n <= 0 && n != -EAGAIN)
            return (int)n;
    }
}

int io_read_line(int fd, size_t max, deadline_t deadline, struct buf *into)
{
    for (int ready = 0; into->len <= max; ready--) {
        if (ready <= 0) {
            int r = wait_fd(fd, POLLIN, deadline);
            if (r < 0)
                return r;
            IGNORE(ioctl(fd, FIONREAD, &ready)); /* saves a poll for each byte */
        }
        char c;
        ssize_t n = read(fd, &c, 1);
        if (n < 0 && errno != EINTR && errno != EAGAIN)
            return -errno;
        if (n == 0 || (n == 1 && c == '\n'))
            return 0;
        if (n == 1)
            buf_add_char(into, c);
    }
    return -EFBIG;
}

int io_write_all(int fd, struct span bytes, deadline_t deadline)
{
    while (bytes.len > 0) {
        ssize_t n = write(fd, bytes.data, bytes.len);
        if (n < 0 && errno != EAGAIN && errno != EINTR)
            return -errno;
        if (n > 0)
            bytes = span_from(bytes, (size_t)n);
        int r = bytes.len > 0 ? wait_fd(fd, POLLOUT, deadline) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

int io_set_nonblocking(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags < 0 || fcntl(fd, F_SETFL, flags | O_NONBLOCK) < 0 ? -errno : 0;
}

int io_sealed_file(struct span content)
{
    AUTO_CLOSE int fd = memfd_create("rts", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;
    int r = io_write_all(fd, content, NO_DEADLINE);
    if (r < 0)
        return r;
    /* Unsealed, it would be memory that a sandbox could fill beyond its rlimits. */
    if (fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0 ||
        lseek(fd, 0, SEEK_SET) < 0)
        return -errno;
    return fd_take(&fd);
}

static int unix_socket(const char *path, int flags, struct sockaddr_un *ret)
{
    *ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
    if (strlen(path) >= sizeof ret->sun_path)
        return -ENAMETOOLONG;
    memcpy(ret->sun_path, path, strlen(path));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    return fd < 0 ? -errno : fd;
}

int io_unix_listen(const char *path)
{
    struct sockaddr_un address;
    AUTO_CLOSE int fd = unix_socket(path, 0, &address);
    if (fd < 0)
        return fd;
    /* bind() takes the file's mode from the socket's. */
    if (fchmod(fd, 0600) < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return -errno;
    return fd_take(&fd);
}

int io_unix_connect(const char *path, int flags)
{
    struct sockaddr_un address;
    AUTO_CLOSE int fd = unix_socket(path, flags, &address);
    if (fd < 0)
        return fd;
    return connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ? -errno : fd_take(&fd);
}
