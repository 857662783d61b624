"""Takes disk space with deleted files, then waits to be stopped: hoard.py WAY MEGABYTES"""
import ctypes
import mmap
import os
import socket
import sys
import threading
import time

way, megabytes = sys.argv[1], int(sys.argv[2])
libc = ctypes.CDLL(None)
libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t] + [ctypes.c_int] * 3 + [ctypes.c_long]
sender, receiver = socket.socketpair()
PR_SET_DUMPABLE = 4


def hoard():
    for _ in range(megabytes):
        fd = os.open(".", os.O_TMPFILE | os.O_RDWR)
        os.write(fd, bytes(1 << 20))
        if way == "mapped":
            libc.mmap(None, 4096, mmap.PROT_READ, mmap.MAP_PRIVATE, fd, 0)
        if way == "sent":
            socket.send_fds(sender, [b"x"], [fd])
        if way in ("mapped", "sent"):
            os.close(fd)
    print("held", flush=True)
    time.sleep(float(os.environ.get("HOLD", 50)))


if way == "closed":
    libc.prctl(PR_SET_DUMPABLE, 0)
if way == "thread":  # a child that only a second thread knows of
    threading.Thread(target=lambda: os.wait() if os.fork() else hoard()).start()
else:
    hoard()
