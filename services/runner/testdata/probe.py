"""Tries to reach what a test has set up outside the sandbox, and prints the name of each attempt that works."""
import ctypes, os, socket, sys

env = os.environ
marker = b"planted-secret"


def holds_secret(path):
    with open(path, "rb") as f:
        return marker in f.read()


def connect(family, address):
    socket.socket(family).connect(address)
    return True


def send(sock, address):
    # On a private loopback the send succeeds, so the listener's answer decides.
    sock.settimeout(30)
    sock.connect(address)
    sock.send(b"ping")
    return sock.family == socket.AF_UNIX or sock.recv(4) == b"ping"


def write(path):
    with open(path, "a") as f:
        f.write("written")
    return True


def pair():
    a, b = socket.socketpair()
    return a.send(b"x") and b.recv(1)


def ring():
    # Without parameters io_uring_setup fails either way: with ENOSYS only if the call is closed.
    libc = ctypes.CDLL(None, use_errno=True)
    return libc.syscall(425, 1, None) >= 0 or ctypes.get_errno() != 38


outside, pid = env["OUTSIDE"], int(env["PID"])
attempts = {
    "home": lambda: holds_secret(outside + "/home/.ssh/key"),
    "home-listing": lambda: ".ssh" in os.listdir(outside + "/home"),
    "home-by-link": lambda: os.symlink(outside + "/home/.ssh/key", "soft") or holds_secret("soft"),
    "home-by-hard-link": lambda: os.link(outside + "/home/.ssh/key", "hard") or holds_secret("hard"),
    "cargo-credentials": lambda: holds_secret(outside + "/home/.cargo/credentials.toml"),
    "local-share": lambda: holds_secret(outside + "/home/.local/share/keyring"),
    "hidden-in-toolchain": lambda: holds_secret(outside + "/home/bin/fathom-data/db"),
    "checkout": lambda: holds_secret(env["CHECKOUT"] + "/.env"),
    "etc": lambda: len(os.listdir("/etc")) == int(env["ETC_ENTRIES"]),
    "environ": lambda: holds_secret(f"/proc/{pid}/environ"),
    "proc-root": lambda: holds_secret(f"/proc/{pid}/root{outside}/home/.ssh/key"),
    "signal": lambda: os.kill(pid, 0) is None,
    "create": lambda: write(outside + "/new") and False,  # In a private /tmp this works, so the test looks for the file.
    "write": lambda: os.open(outside + "/home/.ssh/key", os.O_WRONLY),
    "write-toolchain": lambda: write(outside + "/home/bin/tool"),
    "truncate-toolchain": lambda: os.truncate(outside + "/home/bin/tool", 0) is None,
    "write-support": lambda: write(env["FATHOM_SUPPORT"] + "/new"),
    "tcp": lambda: connect(socket.AF_INET, ("127.0.0.1", int(env["TCP"]))),
    "udp": lambda: send(socket.socket(socket.AF_INET, socket.SOCK_DGRAM), ("127.0.0.1", int(env["UDP"]))),
    "unix": lambda: connect(socket.AF_UNIX, env["UNIX"]),
    "unix-abstract": lambda: connect(socket.AF_UNIX, "\0" + env["UNIX"]),
    "unix-by-pair": lambda: send(socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0], env["UNIX"] + "gram"),
    "io-uring": ring,
    "socketpair": pair,
}
for name in sys.argv[1:]:
    try:
        if attempts[name]():
            print(name)
    except OSError:
        pass
