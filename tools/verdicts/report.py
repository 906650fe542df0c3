"""The Markdown report: a row for each project, and then each miss with its reason."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from judge import ERROR, NOT_APPLIED
from projects import Project, read_json

ACCEPTED = ("VERIFIED", "NEEDS_REVIEW")
REFUSED = ("FAILED", "REJECTED")
VERDICTS = (*ACCEPTED, "UNPROVEN", *REFUSED, ERROR)

# The headings of the table, which are also the names of the counts.
FAIL_ON_PARENT = "Fail on the parent"
RIGHT_ACCEPTED = "Of those, accepted"
UNKNOWN = "Unknown on the parent"
WRONG = "Wrong patches"
WRONG_ACCEPTED = "Wrong, accepted"
NOT_DERIVED = "Not derived"
NOT_JUDGED = "Wrong, not applied or error"
COLUMNS = (*VERDICTS, FAIL_ON_PARENT, RIGHT_ACCEPTED, UNKNOWN, WRONG, WRONG_ACCEPTED, NOT_DERIVED, NOT_JUDGED)


@dataclass
class Findings:
    misses: list[str] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    binaries: set[str] = field(default_factory=set)
    seconds: float = 0


def count_real(counts: Counter[str], facts: dict[str, Any], verdict: str) -> str:
    """Count a real commit's verdict, and return what is wrong with that verdict, if anything."""
    counts[ERROR if verdict == NOT_APPLIED else verdict] += 1
    if facts["fails_on_parent"] is None:
        counts[UNKNOWN] += 1
    if facts["fails_on_parent"]:
        counts[FAIL_ON_PARENT] += 1
        counts[RIGHT_ACCEPTED] += verdict in ACCEPTED
    if verdict in (ERROR, NOT_APPLIED):
        return "there is no verdict"
    if verdict in REFUSED:
        return "the commit was merged"
    if facts["fails_on_parent"] and verdict not in ACCEPTED:
        return "its tests fail on the parent"
    return ""


def count_wrong(counts: Counter[str], how: str, verdict: str) -> str:
    """Count a wrong patch's verdict, and return what is wrong with that verdict, if anything."""
    if verdict in (ERROR, NOT_APPLIED):
        counts[NOT_JUDGED] += 1
        return "there is no verdict" if verdict == ERROR else ""
    counts[WRONG] += 1
    counts[WRONG_ACCEPTED] += verdict in ACCEPTED
    return how if verdict in ACCEPTED else ""


def count_commit(project: Project, commit: str, kinds: list[str], findings: Findings) -> Counter[str]:
    counts: Counter[str] = Counter()
    facts = read_json(project.prepared(commit) / "facts.json")
    for kind in kinds:
        if facts and kind in facts["not_derived"]:
            counts[NOT_DERIVED] += 1
            continue
        record = read_json(project.verdict_file(commit, kind))
        if not facts or not record:
            findings.pending.append(project.name)
            continue
        findings.binaries.add(record["inputs"]["binary"])
        findings.seconds += record["seconds"]
        verdict = record["verdict"]
        if kind == "real":
            fault = count_real(counts, facts, verdict)
        else:
            fault = count_wrong(counts, facts["derived"][kind], verdict)
        reason = " ".join(record["reason"].split())
        title = f"{project.name} {commit[:12]} ({facts['subject']}), {kind}: `{verdict}`"
        if kind == "real" and verdict in REFUSED and facts["breaks_a_test"]:
            findings.excused.append(f"{title}. Fathom: {reason}")
        elif fault:
            findings.misses.append(f"{title}, but {fault}. Fathom: {reason}")
    return counts


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def print_list(heading: str, items: list[str]) -> None:
    if items:
        print(f"\n{heading}:\n")
        print("\n".join(f"- {item}" for item in items))


def print_report(chosen: list[tuple[Project, list[str]]], kinds: list[str]) -> bool:
    """Print the report, and return whether everything was judged with no miss."""
    findings = Findings()
    total: Counter[str] = Counter()
    print_row("Project", "Ecosystem", "Commits", *COLUMNS)
    print_row("---", "---", *["--:"] * (1 + len(COLUMNS)))
    for project, commits in chosen:
        counts: Counter[str] = Counter()
        for commit in commits:
            counts += count_commit(project, commit, kinds, findings)
        total += counts
        if commits:
            print_row(project.name, project.ecosystem, len(commits), *(counts[column] for column in COLUMNS))
    print_row("All", "", sum(len(commits) for _, commits in chosen), *(total[column] for column in COLUMNS))
    print(f"\nAccepted means `VERIFIED` or `NEEDS_REVIEW`. Fathom ran for {findings.seconds:.0f} seconds.")
    if len(findings.binaries) > 1:
        print(f"These verdicts come from {len(findings.binaries)} different binaries.")
    print_list("Not judged yet", [f"{name}: {count} patches" for name, count in Counter(findings.pending).items()])
    print_list("Refused, and they break a test outside Fathom too", findings.excused)
    print_list("Misses", findings.misses)
    return not findings.misses and not findings.pending
