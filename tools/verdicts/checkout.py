"""A project's work folder. Its states are git trees, and patches are the differences between them."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from projects import Project, read_json, write_json

MANIFEST = re.compile(
    r"(^|/)(package(-lock)?\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|go\.(mod|sum|work)|Cargo\.(toml|lock)"
    r"|pyproject\.toml|setup\.(py|cfg)|[^/]*requirements[^/]*\.txt|(uv|poetry)\.lock|composer\.(json|lock)"
    r"|Gemfile(\.lock)?|[^/]*\.gemspec|pom\.xml|[^/]*\.gradle(\.kts)?)$"
)
INSTALL_SECONDS = 1800

# A fixed author and time give a base the same commit id in every run.
IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "verdicts"), ("EMAIL", "verdicts@example.com"), ("DATE", "2020-01-01T00:00:00Z"))
}

# The new text of each path, or None for a file that is deleted.
Edits = dict[str, str | None]


class CommandError(Exception):
    """A command failed that the work cannot go on without."""


@dataclass(frozen=True)
class Finished:
    exit_code: int | None  # None after a time-out
    stdout: str
    stderr: str
    seconds: float


def run(command: list[str], folder: Path, env: dict[str, str], limit: float) -> Finished:
    """Run a command, and end whatever it leaves running in its process group."""
    started = time.monotonic()
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
        )
        try:
            exit_code = process.wait(limit)
        except subprocess.TimeoutExpired:
            exit_code = None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        out.seek(0)
        err.seek(0)
        seconds = round(time.monotonic() - started, 2)
        return Finished(exit_code, out.read().decode(errors="replace"), err.read().decode(errors="replace"), seconds)


def encode(text: str) -> bytes:
    """Give back the very bytes that git printed, also where they are not UTF-8."""
    return text.encode(errors="surrogateescape")


def git(folder: Path, *arguments: str, stdin: str = "") -> str:
    done = subprocess.run(
        ["git", "-C", str(folder), *arguments], input=encode(stdin), capture_output=True, env=os.environ | IDENTITY
    )
    if done.returncode != 0:
        raise CommandError(f"git {arguments[0]} in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="surrogateescape")


def read_file(repository: Path, tree: str, path: str) -> str | None:
    try:
        return git(repository, "cat-file", "blob", f"{tree}:{path}")
    except CommandError:
        return None


class Checkout:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.folder = project.folder / "checkout"
        self.installed = project.folder / "installed.json"
        if not self.folder.exists():
            self.installed.unlink(missing_ok=True)
            git(project.folder, "clone", "--quiet", "--no-checkout", str(project.path), "checkout")

    def git(self, *arguments: str, stdin: str = "") -> str:
        return git(self.folder, *arguments, stdin=stdin)

    def read(self, tree: str, path: str) -> str | None:
        return read_file(self.folder, tree, path)

    def paths(self, tree: str) -> list[str]:
        return self.git("ls-tree", "-r", "-z", "--name-only", tree).split("\0")[:-1]

    def edited(self, tree: str, edits: Edits) -> str:
        """Return the tree with the edits made. Only the index is used, and `switch` resets that."""
        self.git("read-tree", tree)
        for path, text in edits.items():
            if text is None:
                self.git("update-index", "--force-remove", "--", path)
                continue
            mode = self.git("ls-tree", tree, "--", path)[:6] or "100644"
            blob = self.git("hash-object", "-w", "--stdin", stdin=text).strip()
            self.git("update-index", "--add", "--replace", "--cacheinfo", mode, blob, path)
        return self.git("write-tree").strip()

    def patched(self, tree: str, patch: Path) -> str:
        self.git("read-tree", tree)
        self.git("apply", "--cached", str(patch))
        return self.git("write-tree").strip()

    def diff(self, old: str, new: str) -> bytes:
        return encode(self.git("diff-tree", "--patch", "--binary", "--find-renames", old, new))

    def switch(self, commit: str, tree: str | None = None) -> None:
        """Check out the commit, or the tree as a child of it. What the install left stays, ignored by git or not."""
        if tree is not None and self.git("diff-tree", "--name-only", commit, tree):
            commit = self.git("commit-tree", "--no-gpg-sign", "-p", commit, "-m", "Set up the base", tree).strip()
        # Git removes only the files that the index knows, and `edited` may have replaced the index.
        self.git("reset", "--quiet")
        self.git("-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--force", "-B", "judged", commit)
        kept = (read_json(self.installed) or {}).get("untracked", [])
        self.git("clean", "--quiet", "--force", "-d", *(f"--exclude=/{path}" for path in kept))

    def install_for(self, commit: str) -> None:
        """Install the commit's dependencies, unless the last install had the same manifests."""
        entries = self.git("ls-tree", "-r", "-z", commit).split("\0")
        manifests = [entry for entry in entries if MANIFEST.search(entry.partition("\t")[2])]
        wanted = {"command": self.project.install, "manifests": manifests}
        last = read_json(self.installed) or {}
        if last.get("for") == wanted:
            return
        self.switch(commit)
        write_json(self.installed, {**last, "for": None})
        done = self.shell(self.project.install, INSTALL_SECONDS)
        log = self.project.folder / "install.log"
        log.write_text(done.stdout + done.stderr)
        if done.exit_code != 0:
            raise CommandError(f"the install failed: {(done.stdout + done.stderr).strip()[-600:]}")
        untracked = self.git("ls-files", "-z", "--others", "--exclude-standard", "--directory").split("\0")[:-1]
        write_json(self.installed, {"for": wanted, "untracked": untracked})

    def shell(self, command: str, limit: float) -> Finished:
        # Python would take the bytecode of a file for that of a mutation of the same size and second.
        env = os.environ | {"CI": "true", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        return run(["sh", "-c", command], self.folder, env, limit)
