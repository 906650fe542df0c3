"""Makes unittest, and Django's runner with it, run the tests that Fathom selected, to the end, and report each.

It works on the outermost suite of a process, so each of Django's parallel workers reports for itself.
"""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import fathom_assertions
from fathom_report import NESTED, ONLY, ROOT, SKIP, Report, chosen, relative

NO_TESTS_RAN = 5
STATES = {
    "startTest": "running",
    "stopTest": "dropped",
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "failed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
}


def attach(unittest: Any) -> None:
    assertions = [name for name in vars(unittest.TestCase) if name.startswith(("assert", "fail", "_baseAssert"))]
    fathom_assertions.watch("unittest.TestCase", unittest.TestCase, assertions)
    if NESTED in os.environ:
        return
    run_suite, run_runner, excepthook = unittest.TestSuite.run, unittest.TextTestRunner.run, sys.excepthook
    running = False

    def outermost() -> bool:
        return not running and NESTED not in os.environ

    def suite_run(suite: Any, result: Any, *args: Any, **kwargs: Any) -> Any:
        nonlocal running
        if not outermost():
            return run_suite(suite, result, *args, **kwargs)
        recorder = Recorder(narrow(suite), result)
        fathom_assertions.check("unittest")
        running, os.environ[NESTED] = True, "1"
        try:
            return run_suite(suite, result, *args, **kwargs)
        finally:
            running = False
            os.environ.pop(NESTED, None)
            recorder.detach()
            fathom_assertions.check("unittest")

    def runner_run(runner: Any, test: Any) -> Any:
        if outermost():
            runner.failfast, sys.excepthook = False, excepthook
        return run_runner(runner, test)

    def failed_to_start(*error: Any) -> None:
        Report("unittest").emit("broken", "unittest", "", "".join(traceback.format_exception(*error)), group=True)
        excepthook(*error)

    unittest.TestSuite.run, unittest.TextTestRunner.run, sys.excepthook = suite_run, runner_run, failed_to_start
    allow_no_tests(unittest.TestProgram)
    name_django_apps()


def allow_no_tests(program: Any) -> None:
    """Since Python 3.12 a run of no tests fails, and a selection may well have none."""
    run_tests = program.runTests

    def run(self: Any) -> None:
        try:
            run_tests(self)
        except SystemExit as end:
            if end.code == NO_TESTS_RAN and NESTED not in os.environ:
                end.code = 0
            raise

    if ONLY or SKIP:
        program.runTests = run


def name_django_apps() -> None:
    """Narrows Django's own runtests.py by its arguments, or it would set up every test application first."""
    folder, script = os.path.split(relative(sys.argv[0]))
    if script != "runtests.py" or not os.path.isdir(os.path.join(ROOT, folder, "..", "django")):
        return

    def is_app(name: str) -> bool:
        return bool(name) and os.path.isfile(os.path.join(ROOT, folder, name, "__init__.py"))

    labels = [arg for arg in sys.argv[1:] if is_app(arg.split(".")[0]) or os.path.isdir(arg)]
    apps = {os.path.relpath(path, folder).split(os.sep)[0] for path in ONLY} - {"gis_tests", ".."}
    if not labels:
        sys.argv[1:1] = sorted(filter(is_app, apps))


def locate(test: Any) -> tuple[str, str, bool]:
    """Returns a test's id and path, and whether it stands for a module that was not loaded."""
    module = type(test).__module__
    if module == "unittest.loader":
        name = test._testMethodName
        for entry in sys.path:
            base = os.path.join(entry, *name.split("."))
            if os.path.isfile(base + ".py"):
                return name, relative(base + ".py"), True
            if os.path.isdir(base):
                return name, relative(base) + "/", True
        return name, "", True
    file = test._dt_test.filename if module == "doctest" else getattr(sys.modules.get(module), "__file__", None)
    path = relative(file) if file else ""
    test_id: str = test.id()
    if module == "__main__":
        test_id = test_id.replace(module, os.path.splitext(path)[0].replace(os.sep, "."), 1)
    return test_id, path, False


def tests_in(suite: Any) -> Iterator[Any]:
    for test in suite._tests:
        if hasattr(test, "_tests"):
            yield from tests_in(test)
        elif hasattr(test, "id"):
            yield test


def remove(suite: Any, unwanted: set[int]) -> None:
    suite._tests = [test for test in suite._tests if id(test) not in unwanted]
    for test in suite._tests:
        if hasattr(test, "_tests"):
            remove(test, unwanted)


def narrow(suite: Any) -> list[tuple[Any, tuple[str, str, bool]]]:
    """Takes the tests that are not selected out of suite, and returns the rest with where they are."""
    located = [(test, locate(test)) for test in tests_in(suite)]
    kept = chosen([place[:2] for _, place in located])
    remove(suite, {id(test) for test, place in located if place[0] not in kept})
    return [(test, place) for test, place in located if place[0] in kept]


class Recorder:
    """Listens to the calls that a suite makes on its result."""

    def __init__(self, tests: list[tuple[Any, tuple[str, str, bool]]], result: Any) -> None:
        self.report, self.result = Report("unittest"), result
        self.places = {test.id(): place for test, place in tests}
        for name in self.places:
            self.emit("planned", name)
        result.failfast = False
        self.methods = {name: getattr(result, name) for name in STATES if hasattr(result, name)}
        for name in self.methods:
            setattr(result, name, self.listener(name))

    def detach(self) -> None:
        for name in self.methods:
            delattr(self.result, name)
        self.report.close()

    def emit(self, state: str, name: str, output: str = "") -> None:
        test_id, path, group = self.places.get(name, (name, "", False))
        self.report.emit("broken" if group and state == "failed" else state, test_id, path, output, group)

    def listener(self, method: str) -> Callable[..., Any]:
        def listen(test: Any, *args: Any) -> Any:
            error = args[-1] if args and isinstance(args[-1], tuple) else None
            output = describe(error) if error else ""
            if method == "addSubTest":
                if not error:
                    return self.methods[method](test, *args)
                output = f"{args[0]}\n{output}"
            self.record(STATES[method], test, output)
            if error and hasattr(self.result, "check_picklable"):
                # A Django worker ends the whole run over a traceback or a subtest that it cannot pickle.
                plain = (AssertionError, AssertionError(output), None)
                return self.methods["addFailure" if method == "addSubTest" else method](test, plain)
            return self.methods[method](test, *args)

        return listen

    def record(self, state: str, test: Any, output: str) -> None:
        if type(test).__name__ != "_ErrorHolder":
            owner = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
            self.emit(state, owner.id(), output)
            return
        # Its id is such as "setUpClass (module.Class)", and it speaks for every test there.
        step, _, owner = test.id().rstrip(")").partition(" (")
        for name in self.places:
            if name.startswith(owner + "."):
                self.emit("broken" if state == "failed" and step.startswith("setUp") else state, name, output)


def describe(error: tuple[Any, ...]) -> str:
    """Formats an exception without the frames of unittest itself."""
    own = os.path.dirname(sys.modules["unittest"].__file__ or "")
    return "".join(part for part in traceback.format_exception(*error) if not part.startswith(f'  File "{own}'))
