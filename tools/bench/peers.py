"""Times a peer inside this process, and prints the seconds as JSON. Start-up and imports are not counted.

Usage: peers.py semble REPO MODEL WORKLOAD | peers.py parse REPO
"""

import json
import os
import sys
import time
from pathlib import Path

import tree_sitter  # type: ignore[import-not-found, unused-ignore]
import tree_sitter_python  # type: ignore[import-not-found, unused-ignore]
from process import output
from semble import SembleIndex  # type: ignore[import-not-found, unused-ignore]

NAMES = """
(class_definition name: (identifier) @class)
(function_definition name: (identifier) @function)
(call function: [(identifier) @call (attribute attribute: (identifier) @call)])
[(import_statement) (import_from_statement)] @import
"""


def semble(repo: str, model: str, workload: str) -> dict[str, list[float]]:
    """Indexes with semble's defaults, which leave out documents, and then searches."""
    start = time.perf_counter()
    index = SembleIndex.from_path(repo, model_path=model)
    times = {"index": [time.perf_counter() - start], "search": []}
    index.search("warm up")
    for query in json.loads(Path(workload).read_text())["queries"]:
        start = time.perf_counter()
        index.search(query, top_k=10)
        times["search"].append(time.perf_counter() - start)
    return times


def parse(repo: str) -> dict[str, list[float]]:
    """Parses each Python file with tree-sitter on one core, and queries it for definitions, calls and imports."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    language = tree_sitter.Language(tree_sitter_python.language())
    parser, query = tree_sitter.Parser(language), tree_sitter.Query(language, NAMES)
    paths = [Path(repo, name) for name in output("git", "-C", repo, "ls-files", "-z", "*.py").split("\0")]
    paths = [path for path in paths if path.is_file()]
    start = time.perf_counter()
    for path in paths:
        tree_sitter.QueryCursor(query).captures(parser.parse(path.read_bytes()).root_node)
    return {"parse": [time.perf_counter() - start] if paths else []}


if __name__ == "__main__":
    print(json.dumps(semble(*sys.argv[2:]) if sys.argv[1] == "semble" else parse(sys.argv[2])))
