#!/usr/bin/env python3
"""Times a full index, a refresh and cold queries on a checkout. Linux only. Usage: bench FATHOM_BINARY REPO"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

QUERIES = [
    "parse a date from a string",
    "validate an email address",
    "cache key expiry",
    "open a database connection",
    "escape html in a template",
    "check the password hash",
    "read settings from the environment",
    "send a signal to receivers",
    "redirect after login",
]


def resident_bytes(pid: int) -> int:
    """The resident memory of a process and all its descendants."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = [int(c) for f in Path(f"/proc/{pid}/task").glob("*/children") for c in f.read_text().split()]
    except OSError:  # It has just ended.
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") + sum(map(resident_bytes, children))


def timed(command: list[str]) -> float:
    start = time.monotonic()
    subprocess.run(command, check=True, capture_output=True)
    return time.monotonic() - start


def main(fathom: str, repo: str, home: str) -> None:
    os.chdir(repo)
    os.environ["FATHOM_HOME"] = home
    start, peak = time.monotonic(), 0
    with subprocess.Popen([fathom, "index"]) as index:
        while index.poll() is None:
            peak = max(peak, resident_bytes(index.pid))
            time.sleep(0.05)
    if index.returncode != 0:
        sys.exit(index.returncode)
    seconds = time.monotonic() - start
    size = sum(f.stat().st_size for f in Path(home).rglob("*") if f.is_file())
    print(f"full index: {seconds:.1f} s, peak {peak / 1e6:.0f} MB with its children, {size / 1e6:.0f} MB on disk")
    for name, commands in {
        "refresh with no change": [["index"]] * len(QUERIES),
        "cold search": [["search", q] for q in QUERIES],
        "cold locate": [["locate", q] for q in QUERIES],
        "cold grep": [["grep", q.split()[-1] + r"\w+\("] for q in QUERIES],
    }.items():
        times = [timed([fathom, *c]) * 1000 for c in commands]
        print(f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    if len(sys.argv) != 3 or not os.path.isdir(sys.argv[2]):
        sys.exit("usage: make bench REPO=checkout")
    with tempfile.TemporaryDirectory() as data:
        main(os.path.abspath(sys.argv[1]), sys.argv[2], data)
