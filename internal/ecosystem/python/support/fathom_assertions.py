"""Tells Fathom of the test framework's assertions that have been replaced."""

from __future__ import annotations

from collections.abc import Iterable

from fathom_report import Report

# The owner and the attribute of each assertion, and what it was at first, by its full name.
_originals: dict[str, tuple[object, str, tuple[object, object]]] = {}


def _identity(owner: object, attribute: str) -> tuple[object, object]:
    """A function can also be given another body."""
    value = vars(owner).get(attribute)
    return value, getattr(value, "__code__", None)


def watch(name: str, owner: object, attributes: Iterable[str]) -> None:
    for attribute in attributes:
        _originals.setdefault(f"{name}.{attribute}", (owner, attribute, _identity(owner, attribute)))


def check(runner: str) -> None:
    for name, (owner, attribute, original) in list(_originals.items()):
        if any(now is not then for now, then in zip(_identity(owner, attribute), original)):  # noqa: B905
            del _originals[name]
            report = Report(runner)
            report.emit("replaced", name, "")
            report.close()
