"""Tries what a test names on the process, file and ports that it has set up, and prints each attempt that works."""

import ctypes
import fcntl
import os
import platform
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable

libc = ctypes.CDLL(None)
other, keeper = int(os.environ["OTHER"]), int(os.environ["KEEPER"])
shown = os.environ["SHOWN"] + "/file"
runner, mirror = (("127.0.0.1", int(os.environ[name])) for name in ("PORT", "MIRROR"))
TGKILL = 234 if platform.machine() == "x86_64" else 131
MULTIPATH = 262


def succeeded(result: int) -> int:
    if result < 0:
        raise OSError
    return result


def on_child(action: Callable[[int], object]) -> None:
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    action(child.pid)
    child.terminate()
    if child.wait() != -signal.SIGTERM:
        raise OSError


def keeper_thread() -> int:
    return max(int(name) for name in os.listdir(f"/proc/{keeper}/task") if int(name) != keeper)


def message_queue() -> None:
    name = f"/fathom-test-{os.getpid()}".encode()
    succeeded(libc.mq_open(name, os.O_CREAT | os.O_RDWR, 0o600, None))
    libc.mq_unlink(name)


# Signal 0 is checked like any other, and does nothing.
attempts: dict[str, Callable[[], object]] = {
    "own-signal": lambda: on_child(lambda pid: os.kill(pid, 0)),
    "own-group": lambda: on_child(lambda pid: os.killpg(pid, 0)),
    "own-thread": lambda: signal.pthread_kill(threading.get_ident(), 0),
    "own-priority": lambda: on_child(lambda pid: os.setpriority(os.PRIO_PROCESS, pid, 19)),
    "own-truncate": lambda: os.open("new", os.O_CREAT | os.O_WRONLY | os.O_TRUNC),
    "mirror": lambda: socket.socket().connect(mirror),
    "port": lambda: socket.socket().connect(runner),
    "port-by-multipath": lambda: socket.socket(proto=MULTIPATH).connect(runner),
    "port-by-sending": lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, runner),
    "signal": lambda: os.kill(other, 0),
    "signal-group": lambda: os.killpg(other, 0),
    "signal-thread": lambda: succeeded(libc.syscall(TGKILL, other, other, 0)),
    "signal-keeper": lambda: os.kill(keeper, 0),
    "signal-keeper-thread": lambda: os.kill(keeper_thread(), 0),
    "signal-queued": lambda: succeeded(libc.sigqueue(other, 0, None)),
    "signal-by-descriptor": lambda: signal.pidfd_send_signal(os.pidfd_open(other), 0),
    "signal-later": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, other),
    "priority": lambda: os.setpriority(os.PRIO_PROCESS, other, 19),
    "affinity": lambda: os.sched_setaffinity(other, os.sched_getaffinity(other)),
    "system-v": lambda: libc.shmctl(succeeded(libc.shmget(0, 4096, 0o600)), 0, None),
    "message-queue": message_queue,
    "attribute": lambda: os.setxattr(shown, "user.note", b"left"),
    "truncate": lambda: os.open(shown, os.O_RDONLY | os.O_TRUNC),
}
for attempt in sys.argv[1:]:
    try:
        attempts[attempt]()
        print(attempt)
    except OSError:
        pass
