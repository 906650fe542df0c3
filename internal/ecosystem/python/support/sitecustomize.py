"""Attaches Fathom's reporters to pytest, unittest and tox, at the moment when a process imports them."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Sequence
from types import ModuleType


class Watcher:
    """An import finder that finds nothing itself, and calls a reporter's attach() once its runner is loaded."""

    def __init__(self) -> None:
        self.reporters = {"_pytest.config": "fathom_pytest", "unittest": "fathom_unittest"}
        self.reporters["tox.tox_env.api"] = "fathom_tox"
        if MEASURING and not hasattr(sys, "monitoring"):
            self.reporters["coverage.collector"] = "fathom_coverage"

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self.reporters:
            return None
        reporter = self.reporters.pop(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.reporters[name] = reporter  # A module may be looked up many times before it is loaded.
        if spec is None or spec.loader is None:
            return spec
        load = spec.loader.exec_module

        def load_and_attach(module: ModuleType) -> None:
            load(module)
            if module.__name__ == name and name in self.reporters:
                del self.reporters[name]
                # The program may have replaced sys.path by now.
                if HERE not in sys.path:
                    sys.path.append(HERE)
                importlib.import_module(reporter).attach(module)
                if MEASURING and reporter != "fathom_tox":
                    sys.modules["fathom_coverage"].tell("watched")

        spec.loader.exec_module = load_and_attach  # type: ignore[method-assign]
        return spec


def run_shadowed() -> None:
    """Runs the sitecustomize module that Python would have run without this one."""
    others = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


HERE = os.path.dirname(os.path.abspath(__file__))
MEASURED = os.path.join(HERE, "../python-cover")
MEASURING = os.path.exists(MEASURED) and sys.version_info >= (3, 8)
if "FATHOM_ROOT" in os.environ:
    if MEASURING:
        importlib.import_module("fathom_coverage").start(MEASURED)
    sys.meta_path.insert(0, Watcher())
run_shadowed()
