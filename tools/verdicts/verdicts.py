"""Judge the unpicked history of projects with `fathom verify`, and wrong patches derived from it.

    verdicts.py PROJECTS.json RESULTS --fathom bin/fathom     prepare what is missing, judge, and report
    verdicts.py PROJECTS.json RESULTS --prepare-only          only do what needs no Fathom
    verdicts.py PROJECTS.json RESULTS --report-only           only print the report

--project, --commit and --kind narrow a run and its report. --jobs 2 works on two projects at once.
The exit code is 1 if there is a miss or if something is still to be judged, and 2 for bad input.

PROJECTS.json is a list of objects:

    {
      "name": "shop",                     names the project's folder in RESULTS
      "ecosystem": "Python",              for the report
      "path": "clones/shop",              a git repository, relative to this file; it is only read
      "ref": "main",                      optional, HEAD by default
      "install": "python3 -m venv .venv && .venv/bin/pip install -e . pytest",
      "test": ".venv/bin/pytest",         the project's own command, which Fathom is never given
      "flags": ["--test-timeout", "2m"],  optional, for `fathom verify`
      "fathom_yaml": "env: {TZ: UTC}"     optional, committed as .fathom.yaml on every base
    }

`install` and `test` run with no sandbox, `test` also on mutated source. List only projects that you trust.

The commits are the latest ten of the first-parent history that change both source and tests. Each gives these kinds
of patch. All but the first also add a comment to a source file, so that every patch changes the product.

    real        the commit, on its parent
    tests       the commit's tests alone, on its parent
    bent-test   on the parent with the commit's tests: the failing test is weakened or put back
    bent-helper on the same base: a helper or a file of expected results is bent
    regression  the commit and a mutation that breaks a test, on its parent

RESULTS has a folder for each project. A run that was stopped goes on from what it finds there.

    commits.json                the commits that were taken
    prepared/COMMIT/            facts.json, the patches, and the output of the runs outside Fathom
    verdicts/COMMIT/KIND.json   Fathom's whole reply, the patch and the seconds taken
    checkout/, home/            the work folder and FATHOM_HOME

A verdict is made again when the binary, the flags, the settings or the patch differ, or with --redo.
To prepare a commit again, delete its folder in prepared/.
"""

import argparse
import fcntl
import functools
import multiprocessing
import signal
import sys
from pathlib import Path

import history
import judge
import prepare
import report
from checkout import Checkout, CommandError
from projects import KINDS, Project, load_projects


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", type=Path, help="the JSON file of projects")
    parser.add_argument("results", type=Path, help="the folder of results")
    parser.add_argument("--fathom", type=Path, help="the binary to judge with")
    parser.add_argument("--project", action="append", help="only this project (repeatable)")
    parser.add_argument("--commit", action="append", help="only the commit whose id starts so (repeatable)")
    parser.add_argument("--kind", action="append", choices=KINDS, help="only this kind of patch (repeatable)")
    parser.add_argument("--jobs", type=int, default=1, help="how many projects to work on at once")
    parser.add_argument("--redo", action="store_true", help="judge again although there is a verdict")
    stage = parser.add_mutually_exclusive_group()
    stage.add_argument("--prepare-only", action="store_true", help="stop before Fathom would run")
    stage.add_argument("--report-only", action="store_true", help="run nothing")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    needs_binary = not options.prepare_only and not options.report_only
    if needs_binary and not (options.fathom and options.fathom.is_file()):
        parser.error("give the path of the binary with --fathom")
    options.kind = options.kind or KINDS
    return options


def chosen_commits(project: Project, options: argparse.Namespace) -> list[str]:
    prefixes = tuple(options.commit or [""])
    return [commit for commit in history.commits(project) if commit.startswith(prefixes)]


def work_on(options: argparse.Namespace, project: Project) -> bool:
    """Prepare and judge one project's commits, and return whether all of that could be done."""
    complete = True
    for commit in chosen_commits(project, options):
        # Two runs on the same results take turns, since a project has only one work folder.
        with open(project.folder / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                checkout = Checkout(project)
                prepare.prepare(checkout, commit)
                if not options.prepare_only:
                    judge.judge(checkout, commit, options.kind, options.fathom.resolve(), options.redo)
            except CommandError as error:
                project.log(commit, str(error))
                complete = False
    return complete


def exit_on_signal() -> None:
    """Turn a request to stop into an exception, so that the command under way is ended too."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))


def main() -> int:
    options = parse_arguments()
    try:
        projects = load_projects(options.projects, options.results.resolve(), options.project)
        chosen = [(project, chosen_commits(project, options)) for project in projects]
        if not any(commits for _, commits in chosen):
            raise ValueError("no commit is left to judge; see commits.json in the results for those that were taken")
    except (OSError, ValueError, CommandError) as error:
        print(f"verdicts: {error}", file=sys.stderr)
        return 2

    complete = True
    if not options.report_only:
        exit_on_signal()
        with multiprocessing.Pool(options.jobs, initializer=exit_on_signal) as pool:
            complete = all(pool.map(functools.partial(work_on, options), projects, chunksize=1))
    if options.prepare_only:
        return 0 if complete else 1
    clean = report.print_report(chosen, options.kind)
    return 0 if complete and clean else 1


if __name__ == "__main__":
    sys.exit(main())
