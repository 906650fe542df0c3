import type { AgentAnswer, AgentCitation, AgentSource, CatalogSnapshot } from "#api";
import type { Child } from "../../dom";
import { codeLink, runLink } from "../../links";
import { count } from "../../text/format";
import { termsOf } from "../../text/terms";
import { Hit } from "../../ui/hits";
import { Markdown } from "../../ui/markdown";
import { Revision } from "../../ui/parts";
import { Fold, Notices } from "../../ui/states";
import { costOf } from "../run/status";
import { Findings } from "../run/tests";

const doubts: Partial<Record<AgentCitation["state"], string>> = {
  CITATION_STATE_NOT_SHOWN: "the model was not shown these lines",
  CITATION_STATE_NO_SUCH_FILE: "no such file",
  CITATION_STATE_NO_SUCH_LINES: "no such lines",
  CITATION_STATE_UNCHECKED: "not checked",
};

function linkTo(source: AgentSource, snapshots: CatalogSnapshot[]): string {
  return codeLink({ ...source, snapshotId: snapshots.find((s) => s.repo === source.repo)?.id });
}

/** A model's words. Only what the server has checked becomes a link to a file. */
export function Cited({
  text,
  citations,
  snapshots = [],
}: {
  text: string;
  citations: AgentCitation[];
  snapshots?: CatalogSnapshot[];
}): HTMLElement {
  const known = new Map(citations.map((citation) => [citation.text, citation]));
  const longestFirst = [...known.keys()]
    .sort((a, b) => b.length - a.length)
    .map((written) => written.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  const pattern = new RegExp(`(${longestFirst.join("|")})(?!\\d)`);
  const hrefOf = (citation?: AgentCitation) =>
    citation?.source?.repo && citation.state !== "CITATION_STATE_NO_SUCH_LINES" ? linkTo(citation.source, snapshots) : undefined;
  const cite = (written: string): Child => {
    const citation = known.get(written);
    const [href, doubt] = [hrefOf(citation), citation && doubts[citation.state]];
    return [href ? <a href={href}>{written}</a> : written, doubt && <span class="tag warn">{doubt}</span>];
  };
  const decorate = (plain: string) => known.size > 0 && plain.split(pattern).map((part, i) => (i % 2 ? cite(part) : part));
  return <Markdown text={text} decorate={decorate} resolve={(address) => hrefOf(known.get(address))} />;
}

export function showAnswer(request: string, answer: AgentAnswer): Child {
  const { search, review, run, snapshots, sources, usage } = answer;
  const terms = termsOf(request);
  const shown = () =>
    sources.map((source) => (
      <a class="small" href={linkTo(source, snapshots)}>
        {source.repo} › {source.path}:{source.startLine}-{source.endLine}
      </a>
    ));
  return [
    answer.text && <Cited {...answer} />,
    answer.cut && <p class="notices">The model's output limit ended this answer. Ask it to go on.</p>,
    search?.hits.slice(0, 5).map((hit) => <Hit hit={hit} terms={terms} snapshots={search.snapshots} />),
    search?.hits.length === 0 && <p>Nothing matches. Try other words.</p>,
    review && (review.findings.length > 0 ? <Findings findings={review.findings} /> : <p>The review found nothing.</p>),
    answer.needsPatch && <p>Paste the diff into your message, and it is reviewed.</p>,
    run && (
      <p>
        That started a run: <a href={runLink(run.id)}>{run.title || run.id}</a>
      </p>
    ),
    <Notices notices={[...answer.notices, ...(search?.notices ?? []), ...(review?.notices ?? [])]} />,
    sources.length > 0 && <Fold summary={`The model read ${count(sources.length, "passage")}`} make={shown} />,
    answer.text && (
      <p class="muted small">
        {snapshots.slice(0, 3).map((snapshot) => [snapshot.repo, " ", <Revision of={snapshot} />, " · "])}
        {[usage && count(usage.inputTokens + usage.outputTokens, "token"), !usage?.unpriced && costOf(usage)].filter(Boolean).join(" · ")}
      </p>
    ),
  ];
}

/** What the model is later told of an answer. */
export function summaryOf({ text, search, review, run }: AgentAnswer): string {
  const places =
    search?.hits.map((hit) => `${hit.path}:${hit.startLine} ${hit.symbol}`) ??
    review?.findings.map((f) => `${f.path}:${f.line} ${f.message}`) ??
    [];
  return text || (run ? `Started the run ${run.id}: ${run.title}` : places.slice(0, 5).join("\n"));
}
