// A verdict's evidence.

import type { AgentChangedExpectation, AgentEvidence, AgentFinding, AgentOutcome, AgentTestChange, AgentTestRun } from "#api";
import { type Child, fill } from "../../dom";
import { count, sentence, words } from "../../text/format";
import { Facts, Output, row, Table, Tag } from "../../ui/parts";
import { Fold } from "../../ui/states";

const maxRows = 300;

function outcome(value?: AgentOutcome): Child {
  if (!value || value === "OUTCOME_UNSPECIFIED") return <span class="muted">not run</span>;
  return <Tag tone={value === "OUTCOME_PASSED" ? "good" : value === "OUTCOME_SKIPPED" ? "warn" : "bad"}>{words(value, "OUTCOME_")}</Tag>;
}

export function Findings({ findings }: { findings: AgentFinding[] }): HTMLElement {
  const show = (f: AgentFinding) => (
    <li>
      <Tag tone={f.severity === "SEVERITY_ERROR" ? "bad" : f.severity === "SEVERITY_WARNING" ? "warn" : ""}>{f.rule}</Tag>
      <span class="grow">
        <code>{[f.repo, f.path, f.line].filter(Boolean).join(":")}</code> {f.message}
      </span>
    </li>
  );
  return <ul class="card rows">{findings.map(show)}</ul>;
}

function Expectation({ change }: { change: AgentChangedExpectation }): HTMLElement {
  const marked = (mark: string, lines: string) => (lines ? lines.split("\n").map((line) => `${mark} ${line}`) : []);
  return (
    <div class="stack">
      <p>
        The expectation at <code>{`${change.path}:${change.line}`}</code> changes for <code>{change.tests.join(", ")}</code>:
      </p>
      <Output text={[...marked("-", change.before), ...marked("+", change.after)].join("\n")} />
    </div>
  );
}

/** Each changed file with its side, and with the changed lines that no test ran. */
function ChangedFiles({ evidence, label }: { evidence: AgentEvidence; label: string }): HTMLElement {
  const sides: Record<string, string> = { SIDE_TEST: "test-side", SIDE_BOTH: "product and test-side" };
  const untested = (path: string) => {
    const coverage = evidence.coverage.find((file) => file.path === path);
    if (!coverage || coverage.unmeasured) return <span class="muted">{coverage?.unmeasured ?? "not measured"}</span>;
    return coverage.missed.join(", ") || "none";
  };
  const rows = evidence.files.map((f) => row(<code>{f.path}</code>, sides[f.side] ?? words(f.side, "SIDE_"), f.reason, untested(f.path)));
  return <Table label={`Changed files (${label})`} head={["File", "Side", "Why", "Lines that no test ran"]} body={<tbody>{rows}</tbody>} />;
}

export function Evidence({ evidence, label }: { evidence: AgentEvidence; label: string }): HTMLElement {
  const rows = (changes: AgentTestChange[], role: string) =>
    changes.map((test) => row(<code>{test.id}</code>, role, outcome(test.before), outcome(test.after)));
  const changes = [
    ...rows(evidence.regressions, "regression"),
    ...evidence.dependents.flatMap((d) => rows(d.regressions, `in ${d.snapshot?.repo}`)),
    ...rows(evidence.targets, "target"),
  ];
  const idle = [
    ...evidence.notRun.map((test) => `${test.id}: ${words(test.after, "OUTCOME_")}`),
    ...evidence.stillFailing.map((id) => `${id}: failed`),
  ];
  const ran =
    evidence.command &&
    `${count(evidence.passed, "test")} passed${evidence.failingOnBoth ? `, ${evidence.failingOnBoth} failed on both sides` : ""}`;
  return (
    <div class="stack">
      {changes.length > 0 && <Table label={label} head={["Test", "Role", "Before", "After"]} body={<tbody>{changes}</tbody>} />}
      {evidence.expectations.map((change) => (
        <Expectation change={change} />
      ))}
      {evidence.files.length > 0 && <ChangedFiles evidence={evidence} label={label} />}
      <Facts
        facts={{
          "With the patch": ran && `${ran}; ${evidence.wholeSuite ? "the whole suite ran" : "only a part of the suite ran"}`,
          Command: evidence.command && <code>{evidence.command}</code>,
          Sandbox: evidence.sandbox && [evidence.sandbox.name, ...evidence.sandbox.gaps, ...evidence.sandbox.granted].join("; "),
          Flaky: evidence.flaky.join(", "),
          Dependents: evidence.dependents.map((d) => `${d.snapshot?.repo}: ${words(d.state, "DEPENDENT_STATE_")}`).join(", "),
        }}
      />
      {evidence.notes.map((note) => (
        <p class="notices">{sentence(note)}</p>
      ))}
      {evidence.findings.length > 0 && <Findings findings={evidence.findings} />}
      {idle.length > 0 && (
        <Fold summary={`${count(idle.length, "test")} did not run or still fail`} make={() => <Output text={idle.join("\n")} />} />
      )}
      {evidence.failureOutput && <Fold summary="What the failing tests printed" make={() => <Output text={evidence.failureOutput} />} />}
    </div>
  );
}

/** Every test in every run of the suite. Those whose outcome changed come first. */
export function EveryTest({ runs }: { runs: AgentTestRun[] }): HTMLElement {
  const outcomes = runs.map((run) => new Map(run.results.map((result) => [result.id, result.outcome])));
  const changed = (id: string) => Number(new Set(outcomes.flatMap((run) => run.get(id) ?? [])).size > 1);
  const ids = [...new Set(outcomes.flatMap((run) => [...run.keys()]))]
    .map((id) => ({ id, changed: changed(id) }))
    .sort((a, b) => b.changed - a.changed);
  const [body, summary] = [<tbody />, <p class="muted small" role="status" />];
  const show = (text: string) => {
    const fitting = ids.filter(({ id }) => id.toLowerCase().includes(text.toLowerCase()));
    fill(
      body,
      fitting.slice(0, maxRows).map(({ id }) => row(<code>{id}</code>, ...outcomes.map((run) => outcome(run.get(id))))),
    );
    fill(summary, count(fitting.length, "test"), fitting.length > maxRows && `; the first ${maxRows} are shown`);
  };
  show("");
  return (
    <div class="stack">
      <input
        type="search"
        aria-label="Filter the tests"
        placeholder="Filter by name"
        oninput={(event) => show((event.target as HTMLInputElement).value)}
      />
      {summary}
      <Table label="Every test" head={["Test", ...runs.map((run) => run.label)]} body={body} />
    </div>
  );
}
