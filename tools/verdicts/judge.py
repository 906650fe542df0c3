"""Runs `fathom verify` on the prepared patches of a commit, and keeps each reply."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

from checkout import Checkout, CommandError, Finished, run
from projects import Project, read_json, write_json

VERIFY_SECONDS = 900

# These two stand where Fathom gave no verdict.
ERROR = "ERROR"
NOT_APPLIED = "NOT_APPLIED"


def digest(file: Path) -> str:
    if not file.exists():
        return ""
    with open(file, "rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:12]


def home_for(project: Project, binary: str) -> Path:
    """Return the project's FATHOM_HOME. Another binary gets an empty one, so that it inherits no cached run."""
    home = project.folder / "home"
    owner = project.folder / "home.json"
    if read_json(owner) != binary:
        shutil.rmtree(home, ignore_errors=True)
        write_json(owner, binary)
    return home


def read_reply(done: Finished) -> dict[str, Any]:
    try:
        reply = json.loads(done.stdout)
    except ValueError:
        reply = done.stdout
    evidence = (reply.get("evidence") or {}) if isinstance(reply, dict) else {}
    problem = "timed out" if done.exit_code is None else (done.stderr.strip() or done.stdout.strip())[-600:]
    return {
        "verdict": evidence.get("verdict", ERROR),
        "reason": evidence.get("reason", problem),
        "exit_code": done.exit_code,
        "seconds": done.seconds,
        "reply": reply,
        "stderr": done.stderr,
    }


def verify(checkout: Checkout, commit: str, patch: Path, fathom: Path, home: Path) -> dict[str, Any]:
    project = checkout.project
    checkout.install_for(commit)
    base = f"{commit}^"
    if patch.with_suffix(".base.patch").exists():
        base = checkout.patched(base, patch.with_suffix(".base.patch"))
    base = checkout.edited(base, {".fathom.yaml": project.fathom_yaml} if project.fathom_yaml else {})
    checkout.switch(f"{commit}^", base)
    try:
        checkout.git("apply", "--check", str(patch))
    except CommandError as error:
        return {"verdict": NOT_APPLIED, "reason": str(error), "seconds": 0}
    env = os.environ | {"FATHOM_EMBEDDINGS": "off", "FATHOM_HOME": str(home)}
    command = [str(fathom), "verify", str(patch), "--json", *project.flags]
    return read_reply(run(command, checkout.folder, env, VERIFY_SECONDS))


def judge(checkout: Checkout, commit: str, kinds: list[str], fathom: Path, redo: bool) -> None:
    project = checkout.project
    binary = digest(fathom)
    for kind in kinds:
        patch = project.prepared(commit) / f"{kind}.patch"
        file = project.verdict_file(commit, kind)
        if not patch.exists():
            continue
        inputs = {
            "binary": binary,
            "flags": project.flags,
            "fathom_yaml": project.fathom_yaml,
            "base": digest(patch.with_suffix(".base.patch")),
            "patch": digest(patch),
        }
        kept = read_json(file)
        if kept and kept["inputs"] == inputs and kept["verdict"] != ERROR and not redo:
            continue
        file.unlink(missing_ok=True)
        record = verify(checkout, commit, patch, fathom, home_for(project, binary))
        write_json(file, {**record, "inputs": inputs, "patch": patch.read_bytes().decode(errors="replace")})
        project.log(commit, f"{kind} is {record['verdict']} after {record['seconds']} s")
