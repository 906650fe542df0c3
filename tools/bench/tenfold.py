"""Makes ten times a repository's code, as one repository and as 200."""

from collections.abc import Iterator
from pathlib import Path

from process import output

COPIES, PARTS = 10, 20


def files(repo: Path) -> list[str]:
    names = output("git", "ls-files", "-z", cwd=repo).split("\0")
    return [name for name in names if (repo / name).is_file() and not (repo / name).is_symlink()]


def write_copy(source: Path, target: Path, copy: int) -> None:
    """Each copy ends in another number of spaces, so that none is stored or parsed for another."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(source.read_bytes() + b"\n" + b" " * (copy + 1) + b"\n")


def commit(repo: Path) -> None:
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    output(*git, "add", "--all", "--force", cwd=repo)
    output(*git, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message", "Copy the code", cwd=repo)


def as_one(repo: Path, target: Path) -> Path:
    """A folder for each copy, on top of the repository's history."""
    output("git", "clone", "--quiet", "--no-checkout", repo, target)
    for name in files(repo):
        for copy in range(COPIES):
            write_copy(repo / name, target / f"copy{copy}" / name, copy)
    commit(target)
    return target


def as_many(repo: Path, target: Path) -> Iterator[Path]:
    """Each copy is cut, in the order of its paths, into repositories with equally many files and one commit."""
    names = files(repo)
    for copy in range(COPIES):
        for part in range(PARTS):
            folder = target / f"copy{copy}-part{part}"
            output("git", "init", "--quiet", folder)
            for name in names[len(names) * part // PARTS : len(names) * (part + 1) // PARTS]:
                write_copy(repo / name, folder / name, copy)
            commit(folder)
            yield folder
