"""Fails, and says why, unless the installed packages are those that requirements.json lists."""

from __future__ import annotations

import importlib
import json
import os
import sys
from importlib import metadata
from typing import Any


def parse(text: str) -> Any:
    """Returns a requirement, or None if it cannot be read. pytest brings the parser, and so does pip."""
    for module in ("packaging.requirements", "pip._vendor.packaging.requirements"):
        try:
            return importlib.import_module(module).Requirement(text)
        except (ImportError, ValueError):
            continue
    return None


def fault(name: str, version: str, optional: bool, dropped: bool) -> str:
    try:
        installed = metadata.version(name)
    except metadata.PackageNotFoundError:
        installed = ""
    if dropped:
        return f"{name} is still installed" if installed else ""
    wanted = parse(f"{name} {version}")
    if wanted and wanted.marker and not wanted.marker.evaluate():
        return ""
    if not installed:
        return "" if optional else f"{name} is not installed"
    if version and not (wanted and not wanted.url and wanted.specifier.contains(installed, prereleases=True)):
        return f"{name} is installed in version {installed}, not {version}"
    return ""


if __name__ == "__main__":
    with open(os.path.join(os.environ["FATHOM_SUPPORT"], "requirements.json"), encoding="utf-8") as file:
        faults = [found for requirement in json.load(file) if (found := fault(**requirement))]
    sys.exit(", ".join(faults) or 0)
