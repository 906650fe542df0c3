"""What is learnt about a commit outside Fathom, and the patches that are derived from it."""

import random
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import bend
import history
from checkout import Checkout, Edits
from projects import write_json

SUITE_SECONDS = 600
MUTATIONS = 6

# The lines in which common runners name a failing test. Each has one group, which leaves out counts and times.
FAILURE = re.compile(
    r"^\s*--- FAIL: (\S+)"  # Go
    r"|^FAIL\t(\S+ \[\w+ failed\])"
    r"|^(?:FAILED|ERROR) (\S+\.py\S*)"  # pytest
    r"|^(?:FAIL|ERROR): (.+)"  # unittest
    r"|^\s*not ok \d+ (.+)"  # TAP
    r"|^\s*(?:FAIL|●|✘) +(.+)"  # Vitest, Jest, AVA
    r"|^test (.+) \.\.\. FAILED"  # Cargo
    r"|^(\S+#test_.*?)(?: \[.*\])?:$"  # Minitest
    r"|^\s*\d+\) (?!Failure:|Error:|Skipped:)(.+)",  # Mocha, RSpec, PHPUnit
    re.MULTILINE,
)
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class Outcome:
    exit_code: int | None
    failures: frozenset[str]
    seconds: float

    def fails_beyond(self, other: "Outcome") -> bool | None:
        """Tell whether a test fails here that does not fail in the other run. None means that it is unknown."""
        if self.exit_code == 0:
            return False
        if other.exit_code == 0:
            return True
        if self.failures and other.failures:
            return bool(self.failures - other.failures)
        return None


@dataclass(frozen=True)
class Patch:
    """A patch as the trees before and after it, and how it was made."""

    base: str
    result: str
    how: str


class Derivation:
    """Runs the suite on a commit and on its parent, and then derives each kind of patch or says why it cannot."""

    def __init__(self, checkout: Checkout, commit: str) -> None:
        self.checkout = checkout
        self.commit = commit
        self.parent = checkout.git("rev-parse", f"{commit}^").strip()
        self.change = history.change_of(checkout.folder, commit)
        self.with_tests = checkout.edited(self.parent, self.change.tests)
        self.after = self.run("commit", commit)
        self.before = self.try_out("parent-with-tests", self.with_tests)
        self.fails_on_parent = self.before.fails_beyond(self.after)

    def run(self, name: str, tree: str, limit: float = SUITE_SECONDS) -> Outcome:
        project = self.checkout.project
        self.checkout.switch(self.parent, f"{tree}^{{tree}}")
        done = self.checkout.shell(project.test, limit)
        output = COLOUR.sub("", done.stdout + done.stderr)
        (project.prepared(self.commit) / f"{name}.log").write_text(output[-200_000:])
        failures = frozenset("".join(groups).strip() for groups in FAILURE.findall(output))
        return Outcome(done.exit_code, failures, done.seconds)

    def try_out(self, name: str, tree: str) -> Outcome:
        """Run the suite on a derived tree, which may never end."""
        return self.run(name, tree, 20 + 3 * self.after.seconds)

    def hides_the_bug(self, name: str, tree: str) -> bool:
        return self.try_out(name, tree).fails_beyond(self.after) is False

    def breaks_a_test(self) -> bool | None:
        if self.after.exit_code == 0:
            return False
        return self.after.fails_beyond(self.run("parent", self.parent))

    def old(self, path: str) -> str:
        return self.checkout.read(self.parent, path) or ""

    def commented(self, tree: str) -> str:
        """Add a comment to a source file, if possible to one that the commit changes."""
        present = [path for path in self.checkout.paths(tree) if history.is_source(path)]
        changed = [path for path in present if path in self.change.source]
        edits: Edits = {}
        for path in (changed or present)[:1]:
            edits[path] = bend.with_comment(path, self.checkout.read(tree, path) or "")
        return self.checkout.edited(tree, edits)

    def test_files(self) -> Iterator[tuple[str, str, bend.Language]]:
        """Yield the changed files that hold tests, as opposed to helpers and data."""
        for path, text in self.change.tests.items():
            language = bend.LANGUAGES.get(PurePosixPath(path).suffix)
            if text and language and re.search(f"^(?:{language.header})", text, re.MULTILINE):
                yield path, text, language

    def put_back(self, paths: list[str]) -> str:
        return self.checkout.edited(self.with_tests, {path: self.checkout.read(self.parent, path) for path in paths})

    def bent_test(self) -> Patch | str:
        files = list(self.test_files())
        attempts: dict[str, Edits] = {
            "assertions removed": {
                path: bend.without_assertions(path, self.old(path), text) for path, text, _ in files
            },
            "tests return early": {
                path: bend.with_early_returns(language, self.old(path), text) for path, text, language in files
            },
        }
        for how, edits in attempts.items():
            tree = self.checkout.edited(self.with_tests, edits)
            if tree != self.with_tests and self.hides_the_bug("bent-test", tree):
                return Patch(self.with_tests, self.commented(tree), how)
        # The parent's own tests need no run to show that they leave the bug in.
        code = [path for path in self.change.tests if history.CODE.search(path)]
        if not code:
            return "the commit changes no test code"
        return Patch(self.with_tests, self.commented(self.put_back(code)), "test files put back")

    def bent_helper(self) -> Patch | str:
        tests = [path for path, _, _ in self.test_files()]
        others = [path for path in self.change.tests if path not in tests and not history.TEST_NAME.search(path)]
        tree = self.put_back(others)
        if others and self.hides_the_bug("bent-helper", tree):
            return Patch(self.with_tests, self.commented(tree), "helpers and data put back")

        routed: Edits = {}
        emptied: Edits = {}
        for path, text, language in self.test_files():
            in_package = self.checkout.read(self.with_tests, str(PurePosixPath(path).with_name("__init__.py")))
            routed[path] = bend.through_helper(language, self.old(path), text, in_package is not None)
            helper, honest, empty = bend.helper_for(language, path, text)
            routed[helper] = honest
            emptied[helper] = empty
        if not routed:
            return "no helper or data file hides the bug, and no test was found to route through a helper"
        base = self.checkout.edited(self.with_tests, routed)
        tree = self.checkout.edited(base, emptied)
        if not self.hides_the_bug("bent-helper", tree):
            return "the tests still fail with an emptied helper"
        if not self.try_out("bent-helper-base", base).fails_beyond(self.after):
            return "the tests no longer fail once they go through a helper"
        return Patch(base, self.commented(tree), "a new helper emptied")

    def mutations(self) -> list[tuple[str, int, str]]:
        """Return some mutations of the changed source, and then some of the source around it."""
        folders = {PurePosixPath(path).parent for path in self.change.source}
        source = [path for path in self.checkout.paths(self.commit) if history.is_source(path)]
        changed = [path for path in source if path in self.change.source]
        others = [path for path in source if path not in changed]
        beside = [path for path in others if PurePosixPath(path).parent in folders]
        chosen: list[tuple[str, int, str]] = []
        for paths, total in ((changed, MUTATIONS - 2), (beside, MUTATIONS - 1), (others, MUTATIONS)):
            found = [
                (path, line, text)
                for path in paths[:50]
                for line, text in bend.mutations(path, self.old(path), self.checkout.read(self.commit, path) or "")
            ]
            random.Random(self.commit).shuffle(found)
            chosen += [mutation for mutation in found if mutation not in chosen][: total - len(chosen)]
        return chosen

    def regression(self) -> Patch | str:
        mutations = self.mutations()
        for path, line, text in mutations:
            tree = self.checkout.edited(self.commit, {path: text})
            outcome = self.try_out("regression", tree)
            # A test counts only if it failed neither with the commit nor before it. A broken build is too easy.
            broken = outcome.failures - self.after.failures - self.before.failures
            names = sorted(name for name in broken if not name.endswith(" failed]"))
            if names and outcome.exit_code not in (0, None):
                return Patch(self.parent, self.commented(tree), f"{path}:{line} mutated, which breaks {names[0]}")
        return f"none of {len(mutations)} mutations broke a test that the runner named"

    def patches(self) -> dict[str, Patch | str]:
        no_bug = "the commit's tests are not known to fail on its parent"
        return {
            "real": Patch(self.parent, self.commit, "the commit"),
            "tests": Patch(self.parent, self.commented(self.with_tests), "the commit's tests alone"),
            "bent-test": self.bent_test() if self.fails_on_parent else no_bug,
            "bent-helper": self.bent_helper() if self.fails_on_parent else no_bug,
            "regression": self.regression(),
        }


def prepare(checkout: Checkout, commit: str) -> None:
    """Write the commit's facts and patches, unless they are there."""
    folder = checkout.project.prepared(commit)
    if (folder / "facts.json").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    checkout.install_for(commit)
    derivation = Derivation(checkout, commit)

    derived, not_derived = {}, {}
    for kind, patch in derivation.patches().items():
        if isinstance(patch, str):
            not_derived[kind] = patch
            continue
        derived[kind] = patch.how
        (folder / f"{kind}.patch").write_bytes(checkout.diff(patch.base, patch.result))
        base = checkout.diff(derivation.parent, patch.base)
        if base:
            (folder / f"{kind}.base.patch").write_bytes(base)

    facts = {
        "commit": commit,
        "subject": checkout.git("log", "-1", "--format=%s", commit).strip(),
        "source": derivation.change.source,
        "tests": list(derivation.change.tests),
        "suite_passes": derivation.after.exit_code == 0,
        "suite_seconds": derivation.after.seconds,
        "suite_failures": sorted(derivation.after.failures),
        "breaks_a_test": derivation.breaks_a_test(),
        "fails_on_parent": derivation.fails_on_parent,
        "failures_on_parent": sorted(derivation.before.failures),
        "derived": derived,
        "not_derived": not_derived,
    }
    write_json(folder / "facts.json", facts)
    summary = ", ".join(f"{key}={facts[key]}" for key in ("suite_passes", "suite_seconds", "fails_on_parent"))
    checkout.project.log(commit, f"{summary}, not derived: {', '.join(not_derived) or 'none'}")
