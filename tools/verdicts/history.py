"""Which commits are taken, and which of their changes are source and which are tests.

The rules go by names alone and share nothing with Fathom's, which they are there to check.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from checkout import Edits, git, read_file
from projects import Project, read_json, write_json

COMMITS = 10

CODE = re.compile(r"\.(go|py|[cm]?[jt]sx?|rs|rb|php|java|kt|c|cc|cpp|h|cs)$")
TEST_FOLDER = re.compile(r"(^|/)(tests?|specs?|__tests__|testdata|fixtures|__snapshots__)/")
TEST_NAME = re.compile(r"(^|/)(test_[^/]*\.(py|rb)|tests?\.\w+|conftest\.py)$|[._-](test|spec|test-d|tst)\.\w+$")
NOT_SHIPPED = re.compile(
    r"(^|/)(\.|(_?examples?|docs?|bench(es|marks?)?|scripts)/|setup\.py$)|\.(config|d)\.[cm]?[jt]s$"
)
RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*(#\[.*\]\s*)*mod \w+ \{", re.MULTILINE)


def is_test(path: str) -> bool:
    return bool(TEST_FOLDER.search(path) or TEST_NAME.search(path))


def is_source(path: str) -> bool:
    return bool(CODE.search(path)) and not is_test(path) and not NOT_SHIPPED.search(path)


def split_source(path: str, text: str | None) -> tuple[str, str]:
    """Return a source file's code and the tests at its end, which only Rust has."""
    text = text or ""
    tests = RUST_TESTS.search(text) if path.endswith(".rs") else None
    cut = tests.start() if tests else len(text)
    return text[:cut], text[cut:]


@dataclass
class Change:
    """A commit against its first parent."""

    source: list[str] = field(default_factory=list)
    # What brings the commit's tests, and nothing else, to the parent.
    tests: Edits = field(default_factory=dict)


def change_of(repository: Path, commit: str) -> Change:
    change = Change()
    for path in git(repository, "diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit).split("\0")[:-1]:
        if is_test(path):
            change.tests[path] = read_file(repository, commit, path)
        elif is_source(path):
            old_code, old_tests = split_source(path, read_file(repository, f"{commit}^", path))
            new_code, new_tests = split_source(path, read_file(repository, commit, path))
            if old_code.rstrip() != new_code.rstrip():
                change.source.append(path)
            if old_code and new_code and old_tests != new_tests:
                change.tests[path] = old_code + new_tests
    return change


def commits(project: Project) -> list[str]:
    """Return the latest commits that change both source and tests, newest first."""
    tip = git(project.path, "rev-parse", "--verify", f"{project.ref}^{{commit}}").strip()
    file = project.folder / "commits.json"
    known = read_json(file)
    if known and known["tip"] == tip:
        return list(known["commits"])
    taken = []
    for commit in git(project.path, "rev-list", "--first-parent", "--min-parents=1", tip).split():
        change = change_of(project.path, commit)
        if change.source and change.tests:
            taken.append(commit)
        if len(taken) == COMMITS:
            break
    write_json(file, {"tip": tip, "commits": taken})
    return taken
