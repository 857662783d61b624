/* Reads and writes. Distrusts the other end: it may flood, stall or vanish. */
#include "base/io.h"

#include "base/bounds.h"

#include <fcntl.h>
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

/*
 * Copies what a socket, a pipe or a file holds next, without taking it. For a terminal this fails.
 */
static ssize_t peek(int fd, char *bytes, size_t size)
{
    AUTO_CLOSE_PAIR int copy[2] = { -1, -1 };
    off_t offset = lseek(fd, 0, SEEK_CUR);
    if (offset >= 0)
        return pread(fd, bytes, size, offset);
    ssize_t n = recv(fd, bytes, size, MSG_PEEK | MSG_DONTWAIT);
    if (n >= 0 || errno != ENOTSOCK || pipe2(copy, O_CLOEXEC) < 0)
        return n;
    n = tee(fd, copy[1], size, SPLICE_F_NONBLOCK);
    return n > 0 ? read(copy[0], bytes, (size_t)n) : n;
}

int io_read_line(int fd, size_t max, deadline_t deadline, struct buf *into)
{
    while (into->len <= max) {
        int r = wait_fd(fd, POLLIN, deadline);
        if (r < 0)
            return r;
        char *bytes = buf_reserve(into, KIB(64));
        ssize_t seen = peek(fd, bytes, KIB(64));
        const char *end = seen > 0 ? memchr(bytes, '\n', (size_t)seen) : bytes;
        explicit_bzero(bytes, (size_t)MAX(seen, 0)); /* the next line may hold a key */
        ssize_t n = read(fd, bytes, (size_t)(end ? end - bytes + 1 : seen));
        if (n < 0 && errno != EINTR && errno != EAGAIN)
            return -errno;
        bool is_over = n == 0 || (n > 0 && bytes[n - 1] == '\n');
        buf_resize(into, into->len + (size_t)MAX(n - is_over, 0));
        if (is_over)
            break;
    }
    return into->len > max ? -EFBIG : 0;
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

int io_file_to_seal(void)
{
    int fd = memfd_create("rts", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return fd < 0 ? -errno : fd;
}

/* Unsealed, it would be memory that a sandbox could fill beyond its rlimits. */
static int seal(int fd, int against_writes)
{
    int seals = against_writes | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL;
    return fcntl(fd, F_ADD_SEALS, seals) < 0 || lseek(fd, 0, SEEK_SET) < 0 ? -errno : 0;
}

int io_seal(int fd)
{
    return seal(fd, F_SEAL_WRITE);
}

int io_seal_received(int fd)
{
    return seal(fd, F_SEAL_FUTURE_WRITE);
}

int io_sealed_file(struct span content)
{
    AUTO_CLOSE int fd = io_file_to_seal();
    int r = fd < 0 ? fd : io_write_all(fd, content, NO_DEADLINE) ?: io_seal(fd);
    return r ?: fd_take(&fd);
}

int io_read_sealed(int fd, size_t most, struct buf *into)
{
    struct stat st;
    if (fcntl(fd, F_GET_SEALS) < 0 || fstat(fd, &st) < 0)
        return -errno;
    size_t size = MIN((size_t)st.st_size, most);
    if (pread(fd, buf_reserve(into, size), size, 0) != (ssize_t)size)
        return -EIO;
    buf_resize(into, into->len + size);
    return 0;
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

union fds_space {
    char bytes[CMSG_SPACE(IO_MAX_FDS * sizeof(int))];
    struct cmsghdr header;
};

int io_send_fds(int socket, struct span bytes, const int *fds, size_t count, int flags)
{
    struct iovec data = { (void *)bytes.data, bytes.len };
    union fds_space control = { 0 };
    struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
    if (count > 0) {
        control.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(count * sizeof *fds),
                                           .cmsg_level = SOL_SOCKET,
                                           .cmsg_type = SCM_RIGHTS };
        memcpy(CMSG_DATA(&control.header), fds, count * sizeof *fds);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(count * sizeof *fds);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL | flags)) < 0 ? -errno : 0;
}

ssize_t io_receive_fds(int socket, void *bytes, size_t size, int *fds, size_t count)
{
    struct iovec data = { bytes, size };
    union fds_space control = { 0 };
    struct msghdr message = {
        .msg_iov = &data,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = CMSG_LEN(count * sizeof *fds), /* room for these, and for no more */
    };
    memset(fds, -1, count * sizeof *fds);
    ssize_t n = recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (n < 0)
        return errno == EAGAIN ? -EAGAIN : -EPIPE;
    if (message.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
    if (n > 0 && !(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
        return n;
    for (size_t i = 0; i < count; i++)
        fd_close(&fds[i]);
    return n == 0 ? -EPIPE : -EBADMSG;
}
