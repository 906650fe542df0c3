import type { GraphEdge } from "#api";
import { call } from "../../api";
import type { Child } from "../../dom";
import { codeLink, graphLink, nodeLink, type Place, scopeOf, targetOf } from "../../links";
import { count, grouped, lastName, linesOf } from "../../text/format";
import { languageOf } from "../../text/languages";
import { tokenize } from "../../text/tokens";
import { PathName } from "../../ui/hits";
import { Icon } from "../../ui/icons";
import { LineLink, paint } from "../../ui/source";
import { Later, More, Notices } from "../../ui/states";
import type { Reading } from "./page";

const pageSize = 40;

/** The references in one file, each with its line of source. */
async function inFile(edges: [GraphEdge, ...GraphEdge[]], at: Place, name: string, reading: Reading, signal: AbortSignal): Promise<Child> {
  const { from } = edges[0];
  if (!from) return undefined;
  const onLine = grouped(edges, (edge) => String(edge.line)).sort(([a], [b]) => a.line - b.line);
  const numbers = onLine.map(([edge]) => Math.max(edge.line, 1));
  const startLine = Math.min(...numbers);
  // Without its text a reference still has its place.
  const read = await call(
    "Catalog.ReadFile",
    { scope: scopeOf(at), path: from.path, startLine, endLine: Math.max(...numbers) },
    signal,
  ).catch(() => undefined);
  const lines = linesOf(read?.text ?? "");
  const show = ([edge]: [GraphEdge, ...GraphEdge[]]) => {
    const text = (lines[edge.line - startLine] ?? edge.from?.name ?? "").trim().slice(0, 300);
    const start = text.indexOf(name);
    return (
      <LineLink number={edge.line} href={nodeLink(from, reading.linked, edge.line)} item>
        {paint(text, tokenize([text], languageOf(from.path))[0], start < 0 ? [] : [{ start, end: start + name.length }])}
        {edge.resolution === "RESOLUTION_POSSIBLE" && <span class="comment"> (possibly)</span>}
      </LineLink>
    );
  };
  return (
    <div>
      <p class="small">
        {from.repo !== reading.pinned.repo && `${from.repo} › `}
        <PathName path={from.path} />
      </p>
      <div class="source snippet">{onLine.map(show)}</div>
    </div>
  );
}

export function References({
  reading,
  place,
  signal,
}: {
  reading: Reading;
  place: Place & { path: string };
  signal: AbortSignal;
}): HTMLElement {
  const subject = { path: place.path, name: place.referencesTo ?? "" };
  const page = async (pageToken: string) => {
    const reply = await call(
      "Graph.Query",
      { scope: scopeOf(reading.pinned), relation: "RELATION_REFERENCES", target: targetOf(subject), pageSize, pageToken },
      signal,
    );
    const files = grouped(reply.edges, ({ from }) => `${from?.repo}\0${from?.path}`).map((edges) => {
      const repo = edges[0].from?.repo ?? "";
      return inFile(edges, { repo, snapshotId: reply.snapshots.find((s) => s.repo === repo)?.id }, lastName(subject.name), reading, signal);
    });
    return { reply, files: await Promise.all(files) };
  };
  const make = async () => {
    const { reply, files } = await page("");
    const list = <div class="stack tight">{files}</div>;
    const more = (token: string) => page(token).then((next): [Child, string] => [next.files, next.reply.nextPageToken]);
    return (
      <div class="stack tight">
        {reply.targets[0]?.doc && <p class="muted small doc">{reply.targets[0].doc}</p>}
        <Notices notices={reply.notices} />
        {reply.edges.length === 0 && (
          <p class="muted">The graph knows of no reference. A search for the exact text finds what it could not resolve.</p>
        )}
        {list}
        {reply.edges.length > 0 && !reply.nextPageToken && <p class="muted small">{count(reply.edges.length, "reference")}</p>}
        <More list={list} token={reply.nextPageToken} next={more} />
      </div>
    );
  };
  return (
    <section class="references" aria-label="References" tabindex="-1">
      <div class="head">
        <h2>References to {subject.name}</h2>
        <a href={graphLink(place.repo, subject, reading.linked.snapshotId)}>Show in the graph</a>
        <a
          class="button icon end"
          href={codeLink({ ...place, referencesTo: undefined })}
          aria-label="Close the references"
          data-key="Escape"
        >
          <Icon name="close" />
        </a>
      </div>
      <Later what="Finding references" signal={signal} make={make} />
    </section>
  );
}
