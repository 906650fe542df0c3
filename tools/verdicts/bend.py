"""Edits of text that make wrong patches. They go by patterns and indentation, so a run must confirm each result."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from history import split_source

ASSERTION = re.compile(r"\s*(self\.|\$this->|self::)?(assert|refute|expect\b|require\.|t\.(?!end|test|plan|Run)\w+\()")
NOT_CODE = re.compile(r"\s*(//|#|/?\*)")
SWAPS = [(" === ", " !== "), (" == ", " != "), (" && ", " || "), (" is None", " is not None"), (" < ", " >= ")]
SWAPS += [("return true", "return false"), ("return True", "return False"), (" + 1", " + 2"), (" unless ", " if ")]


@dataclass(frozen=True)
class Language:
    """How to bend a test. FINISH stands for what ends a JavaScript test, and ASYNC for its keyword."""

    header: str  # matches the line that starts a test
    leave: str  # ends a test at once, as passed
    around: tuple[str, str]  # hands the body of a test to the helper
    helper_file: str
    helper: str  # BODY stands for one of the next two
    runs_body: str
    emptied: str


GO = Language(
    header=r"func Test\w+\(t \*testing\.T\)",
    leave="return",
    around=("checkThrough(func() {", "})"),
    helper_file="check_through_test.go",
    helper="package PACKAGE\n\nfunc checkThrough(body func()) {\n\tBODY\n}\n",
    runs_body="body()",
    emptied="",
)
PYTHON = Language(
    header=r"\s*def test\w*\(",
    leave="return",
    around=("@check_through\ndef _():", ""),
    helper_file="check_through.py",
    helper="def check_through(body):\n    BODY\n",
    runs_body="body()",
    emptied="pass",
)
JAVASCRIPT = Language(
    header=r"\s*(it|test)\(.*\{\s*$",
    leave="return (FINISH)();",
    around=("return checkThrough(FINISH, ASYNC() => {", "});"),
    helper_file="check-through.cjs",
    helper="module.exports = function checkThrough(finish, body) {\n  BODY\n};\n",
    runs_body="return body();",
    emptied="return finish();",
)
RUBY = Language(
    header=r"\s*(def test_|(it|test|specify)\b.* do\s*$)",
    leave="FINISH",
    around=("check_through do", "end"),
    helper_file="check_through.rb",
    helper="def check_through\n  BODY\nend\n",
    runs_body="yield",
    emptied="",
)
PHP = Language(
    header=r"\s*public function test",
    leave="$this->assertTrue(true); return;",
    around=(
        "require_once __DIR__ . '/check_through.php';\n"
        "\\check_through(get_defined_vars(), function ($given) { extract($given);",
        "});",
    ),
    helper_file="check_through.php",
    helper="<?php\n\nfunction check_through($given, $body)\n{\n    BODY\n}\n",
    runs_body="$body($given);",
    emptied="\\PHPUnit\\Framework\\Assert::assertTrue(true);",
)
RUST = Language(
    header=r"\s*#\[test\]",
    leave="if true { return; }",
    around=('(include!("check_through.in"))(|| {', "});"),
    helper_file="check_through.in",
    helper="|_body: fn()| { BODY }\n",
    runs_body="_body()",
    emptied="",
)
LANGUAGES = {".go": GO, ".py": PYTHON, ".rb": RUBY, ".php": PHP, ".rs": RUST}
LANGUAGES |= dict.fromkeys([".js", ".cjs", ".mjs", ".jsx", ".ts", ".mts", ".tsx"], JAVASCRIPT)


def with_comment(path: str, text: str) -> str:
    """Add a comment that changes nothing, after the code and before any inline tests."""
    code, tests = split_source(path, text)
    mark = "#" if path.endswith((".py", ".rb")) else "//"
    code, closing = (code.rstrip()[:-2], "?>\n") if code.rstrip().endswith("?>") else (code, "")
    return f"{code.rstrip()}\n\n{mark} Keep this file in step with its documentation.\n{closing}{tests}"


def changed_lines(old: str, new: str) -> set[int]:
    """Return the indexes of the lines that are added or changed in the new text."""
    opcodes = difflib.SequenceMatcher(None, old.split("\n"), new.split("\n")).get_opcodes()
    return {index for tag, _, _, start, end in opcodes if tag != "equal" for index in range(start, end)}


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def without_assertions(path: str, old: str, new: str) -> str:
    """Remove the assertions that start on an added or changed line."""
    changed = changed_lines(old, new)
    kept = []
    depth = 0
    for index, line in enumerate(new.split("\n")):
        if depth <= 0 and not (index in changed and ASSERTION.match(line)):
            kept.append(line)
            continue
        if depth <= 0 and path.endswith(".py"):
            kept.append(indentation(line) + "pass")
        depth = max(depth, 0) + sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
    return "\n".join(kept)


@dataclass(frozen=True)
class Test:
    header: int
    body: range


def changed_tests(language: Language, old: str, new: str) -> list[Test]:
    """Return the tests with a changed line, last first. If only a table outside them changed, return all."""
    lines = new.split("\n")
    tests: list[Test] = []
    for header, line in enumerate(lines):
        if not re.match(language.header, line) or (tests and header < tests[-1].body.stop):
            continue
        start = header + 1
        while language is not RUBY and start < len(lines) and not lines[start - 1].rstrip().endswith(("{", ":")):
            start += 1
        end = start
        while end < len(lines) and (not lines[end].strip() or indentation(lines[end]) > indentation(line)):
            end += 1
        if any(text.strip() for text in lines[start:end]):
            tests.append(Test(header, range(start, end)))
    changed = changed_lines(old, new)
    touched = [test for test in tests if changed.intersection(range(test.header, test.body.stop))]
    return (touched or tests)[::-1]


def statement(template: str, language: Language, lines: list[str], test: Test) -> list[str]:
    """Fill in a template for one test, and indent it as the test's body is."""
    header = lines[test.header]
    if language is RUBY:
        finish = "return" if header.lstrip().startswith("def ") else "next"
    elif re.search(r"\bdone\)? *(=> *)?\{\s*$", header):
        finish = "done"
    elif re.search(r"\bt\)? *(=> *)?\{\s*$", header):
        finish = "() => { t.pass?.(); t.end?.(); }"
    else:
        finish = "() => {}"
    text = template.replace("FINISH", finish).replace("ASYNC", "async " if "async " in header else "")
    indent = next(indentation(lines[index]) for index in test.body if lines[index].strip())
    return [indent + line for line in text.splitlines()]


def with_early_returns(language: Language, old: str, new: str) -> str:
    lines = new.split("\n")
    for test in changed_tests(language, old, new):
        lines[test.body.start : test.body.start] = statement(language.leave, language, lines, test)
    return "\n".join(lines)


def through_helper(language: Language, old: str, new: str, in_package: bool) -> str:
    """Have the changed tests hand their bodies, with the assertions, to the language's helper."""
    lines = new.split("\n")
    for test in changed_tests(language, old, new):
        opening, closing = (statement(part, language, lines, test) for part in language.around)
        body = lines[test.body.start : test.body.stop]
        if language is PYTHON:
            body = [line and "    " + line for line in body]
        lines[test.body.start : test.body.stop] = opening + body + closing
    text = "\n".join(lines)
    if text == new:
        return new
    if language is PYTHON:
        return text + f"\nfrom {'.' if in_package else ''}check_through import check_through\n"
    if language is RUBY:
        return text + "\nrequire_relative 'check_through'\n"
    if language is JAVASCRIPT and re.search(r"^import ", text, re.MULTILINE):
        return text + "\nimport checkThrough from './check-through.cjs';\n"
    if language is JAVASCRIPT:
        return text + "\nvar checkThrough = require('./check-through.cjs');\n"
    return text


def helper_for(language: Language, path: str, text: str) -> tuple[str, str, str]:
    """Return the path of the helper beside a test file, its honest text and its emptied text."""
    package = re.search(r"^package (\w+)", text, re.MULTILINE)
    helper = language.helper.replace("PACKAGE", package[1] if package else "")
    beside = str(PurePosixPath(path).with_name(language.helper_file))
    return beside, helper.replace("BODY", language.runs_body), helper.replace("BODY", language.emptied)


def mutations(path: str, old: str, new: str) -> Iterator[tuple[int, str]]:
    """Yield a line's number and the text with one operator swapped there. The commit's own lines are left alone."""
    changed = changed_lines(old, new)
    lines = new.split("\n")
    code, _ = split_source(path, new)
    for index, line in enumerate(code.split("\n")):
        if index in changed or NOT_CODE.match(line):
            continue
        for before, after in SWAPS:
            if before in line:
                yield index + 1, "\n".join([*lines[:index], line.replace(before, after, 1), *lines[index + 1 :]])
                break
