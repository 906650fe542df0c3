"""Prints what Jedi says each call in a checkout leads to, as score.py reads it. Usage: oracle.py REPO"""

import ast
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jedi  # type: ignore[import-untyped, import-not-found, unused-ignore]


def names(tree: ast.AST, properties: set[str]) -> Iterator[tuple[ast.expr, str, bool]]:
    """Each name that is called or applied as a decorator, and each that may be the reading of a property."""
    called: set[ast.AST] = set()
    for node in ast.walk(tree):
        called.update([node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", []))
        if isinstance(node, ast.Name) and node in called:
            yield node, node.id, True
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            if node in called or node.attr in properties:
                yield node, node.attr, node in called


def properties_of(tree: ast.AST) -> dict[int, str]:
    return {
        node.lineno: node.name
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and any(ast.unparse(d).endswith("property") for d in node.decorator_list)
    }


def functions(ask: Callable[..., list[Any]], line: int, column: int, **options: bool) -> list[Any]:
    try:
        return [d for d in ask(line, column, **options) if d.type in ("function", "class", "property")]
    except Exception:  # Jedi gives up on some code in ways of its own.
        return []


def main(repo: Path) -> None:
    listed = subprocess.run(["git", "-C", repo, "ls-files", "-z", "*.py"], capture_output=True, text=True, check=True)
    trees = {}
    for file in filter(None, listed.stdout.split("\0")):
        try:
            trees[file] = ast.parse((repo / file).read_bytes())
        except SyntaxError:
            print(f"{file} is not valid here, and is left out", file=sys.stderr)
    properties = {file: properties_of(tree) for file, tree in trees.items()}
    property_names = {name for in_file in properties.values() for name in in_file.values()}
    # The checkout comes before any installed copy of itself.
    project = jedi.Project(repo, sys_path=[str(repo / "src"), str(repo), *sys.path[1:]])
    for file, tree in trees.items():
        script, lines = jedi.Script(path=repo / file, project=project), (repo / file).read_bytes().splitlines()
        for node, name, called in names(tree, property_names):
            line = node.end_lineno or node.lineno
            column = len(lines[line - 1][: node.end_col_offset].decode(errors="replace")) - 1
            found = functions(script.goto, line, column, follow_imports=True)
            held = functions(script.infer, line, column) if called and not found else []
            inside = [d for d in found + held if d.module_path and d.module_path.is_relative_to(repo)]
            targets = [(str(d.module_path.relative_to(repo)), d.line, d.name) for d in inside]
            if not called:
                targets = [target for target in targets if target[1] in properties.get(target[0], {})]
            site = {"path": file, "first": line, "last": line, "name": name, "known": bool(found)}
            print(json.dumps(site | {"targets": sorted(targets)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
