"""The file of projects, and where each project's results lie."""

import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

KINDS = ["real", "tests", "bent-test", "bent-helper", "regression"]


@dataclass(frozen=True)
class Project:
    folder: Path
    name: str
    ecosystem: str
    path: Path
    install: str
    test: str
    ref: str = "HEAD"
    flags: list[str] = field(default_factory=list)
    fathom_yaml: str = ""

    def prepared(self, commit: str) -> Path:
        return self.folder / "prepared" / commit[:12]

    def verdict_file(self, commit: str, kind: str) -> Path:
        return self.folder / "verdicts" / commit[:12] / f"{kind}.json"

    def log(self, commit: str, message: str) -> None:
        print(f"{self.name} {commit[:12]}: {message}", file=sys.stderr, flush=True)


def load_projects(file: Path, results: Path, names: list[str] | None) -> list[Project]:
    projects: dict[str, Project] = {}
    for number, entry in enumerate(json.loads(file.read_text()), 1):
        try:
            path = (file.parent / entry["path"]).resolve()
            project = Project(folder=results / entry["name"], **{**entry, "path": path})
        except (KeyError, TypeError) as error:
            raise ValueError(f"project {number} of {file} is not as --help describes: {error}") from error
        if not re.fullmatch(r"\w[\w.-]*", project.name) or project.name in projects:
            raise ValueError(f"project {number} of {file} needs a name of its own that can name a folder")
        projects[project.name] = project
    for name in names or []:
        if name not in projects:
            raise ValueError(f"{file} has no project {name}; it has {', '.join(projects)}")
    return [projects[name] for name in names or projects]


def read_json(file: Path) -> Any:
    """Return the file's value, or None if there is no such file."""
    return json.loads(file.read_text()) if file.exists() else None


def write_json(file: Path, value: object) -> None:
    """Write the file whole or not at all, since its presence marks a step as done."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_suffix(".partial")
    partial.write_text(json.dumps(value, indent=1) + "\n")
    partial.replace(file)
