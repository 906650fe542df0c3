import type { CatalogEntry, CatalogNotice, GraphEdge, GraphNode } from "#api";
import { call } from "../../api";
import { type Child, fill } from "../../dom";
import { codeLink, graphLink, type Place, placeOf, scopeOf, targetOf, withQuery } from "../../links";
import { go, latest } from "../../router";
import { count, lastName, linesOf, size, words } from "../../text/format";
import { askDialog } from "../../ui/dialog";
import { Field } from "../../ui/forms";
import { Outside } from "../../ui/parts";
import { Empty, load, Notices } from "../../ui/states";
import { Document } from "./folder";
import { Lines } from "./lines";
import { linkNames } from "./names";
import type { Reading } from "./page";
import { References } from "./references";

export interface FileView {
  node: HTMLElement;
  /** Its buttons, for the bar. */
  actions: Child;
  /** Goes to the lines and the symbol of a place in this file. */
  show(place: Place & { path: string }): void;
}

async function readWhole(reading: Reading, path: string, signal: AbortSignal): Promise<{ lines: string[]; cut: boolean }> {
  let [lines, cut] = [[] as string[], false];
  for (;;) {
    const part = await call("Catalog.ReadFile", { scope: scopeOf(reading.pinned), path, startLine: lines.length + 1 }, signal);
    lines = lines.concat(linesOf(part.text));
    cut ||= part.truncated && !part.text.endsWith("\n");
    if (!part.truncated || part.endLine >= part.totalLines) return { lines, cut };
  }
}

/** Lists the definitions, and then makes links of the names. */
async function outline(reading: Reading, path: string, lines: Lines, signal: AbortSignal): Promise<Child> {
  const [scope, target] = [scopeOf(reading.pinned), targetOf({ path })];
  const { surroundings } = await call("Graph.Describe", { scope, subjects: [{ path }] }, signal);
  if (!surroundings[0]?.node) return <p class="muted small">The graph does not read this kind of file.</p>;
  const [{ definitions, nextPageToken }, used] = await Promise.all([
    call("Graph.Outline", { scope, target, pageSize: 5000 }, signal),
    (async () => {
      const [edges, notices]: [GraphEdge[], CatalogNotice[]] = [[], []];
      for (let pageToken: string | undefined; pageToken !== ""; ) {
        const reply = await call("Graph.Query", { scope, target, relation: "RELATION_USES", pageSize: 5000, pageToken }, signal);
        edges.push(...reply.edges);
        notices.push(...reply.notices);
        pageToken = reply.nextPageToken;
      }
      return { edges, notices };
    })(),
  ]);
  lines.link(linkNames(reading, lines, definitions, used.edges));
  const entry = (node: GraphNode) => (
    <a
      href={codeLink({ ...reading.linked, path, startLine: lines.lineOfName(lastName(node.name), node.startLine, node.endLine) })}
      title={node.signature}
      style={`--depth: ${node.name.split(".").length}`}
      data-kind={words(node.kind, "DEFINITION_KIND_")}
      data-item
    >
      {lastName(node.name)}
    </a>
  );
  return [
    definitions.map(entry),
    definitions.length === 0 && <p class="muted small">This file defines nothing.</p>,
    nextPageToken && <p class="muted small">These are the first {count(definitions.length, "definition")}.</p>,
    <Notices notices={used.notices} />,
  ];
}

function unreadable(entry: CatalogEntry): FileView {
  const node = (
    <div class="pane" tabindex="-1">
      <Empty title="This file is not shown">
        It is skipped: {entry.skipReason}. It has {size(Number(entry.size))}; open it in a checkout.
      </Empty>
    </div>
  );
  return { node, actions: undefined, show: () => {} };
}

export async function openFile(reading: Reading, entry: CatalogEntry, signal: AbortSignal): Promise<FileView> {
  const { path } = entry;
  if (!entry.content || entry.skipKind === "SKIP_KIND_SECRET" || entry.skipKind === "SKIP_KIND_BINARY") return unreadable(entry);
  const { lines: text, cut } = await readWhole(reading, path, signal);
  const lines = new Lines(text, path, signal);
  const [middle, below, definitions] = [<div class="middle" />, <div class="below" />, <div class="definitions" />];
  const rendered = /\.(md|markdown)$/i.test(path) && Number(entry.size) < 1e6 && (
    <section class="pane" tabindex="0" aria-label="Document">
      <div class="page">
        <Document reading={reading} path={path} text={text.join("\n")} />
      </div>
    </section>
  );
  const here = () => placeOf(new URL(location.href));
  const next = latest(signal);
  let symbol: string | undefined;

  lines.node.addEventListener("click", (event) => {
    const line = Number((event.target as HTMLElement).dataset.n);
    if (!line) return;
    event.preventDefault();
    const from = (event.shiftKey && here().startLine) || line;
    go(codeLink({ ...here(), startLine: Math.min(from, line), endLine: Math.max(from, line) }), "replace");
  });
  const askLine = () =>
    askDialog(
      "Go to line",
      "Go",
      async ({ line = "" }) => {
        const [startLine, endLine] = line.match(/\d+/g)?.map(Number) ?? [];
        // The dialog gives the focus back as it closes, and the line takes it after that.
        setTimeout(() => go(codeLink({ ...here(), startLine, endLine })));
      },
      <Field label="Line, or a range such as 10-20">
        <input name="line" required pattern="\s*\d{1,9}(\s*-\s*\d{1,9})?\s*" inputmode="numeric" autocomplete="off" />
      </Field>,
    );
  const switchView = <a class="button" />;
  const show: FileView["show"] = (place) => {
    const pane = (!place.startLine && rendered) || lines.node;
    if (!pane.isConnected) fill(middle, text.length > 0 ? pane : <Empty title="This file is empty" />);
    switchView.setAttribute("href", codeLink({ ...reading.linked, path, startLine: pane === rendered ? 1 : 0 }));
    switchView.textContent = pane === rendered ? "Source" : "Rendered";
    const changed = place.referencesTo !== symbol;
    if (changed) fill(below, place.referencesTo && <References reading={reading} place={place} signal={next()} />);
    symbol = place.referencesTo;
    const inTree = document.activeElement?.closest("[role=tree]");
    lines.choose(place.startLine ?? 0, place.endLine ?? 0, !inTree);
    if (changed) below.querySelector("section")?.focus();
  };
  // The text comes first, and the graph's answers while it is being read.
  void load(definitions, "Reading the graph", signal, async () => {
    await new Promise((painted) => setTimeout(painted));
    return entry.skipReason ? (
      <p class="muted small">This file is not searched: {entry.skipReason}.</p>
    ) : (
      outline(reading, path, lines, signal)
    );
  });

  const node = (
    <div class="opened">
      {cut && <p class="notices">A line of this file is over a megabyte long, and its end is not shown.</p>}
      {middle}
      {below}
      <nav class="side outline" aria-label="Outline">
        <p class="muted small">
          {count(text.length, "line")} · {size(Number(entry.size))}
        </p>
        {definitions}
      </nav>
    </div>
  );
  const toOutline = () => {
    node.classList.toggle("outline-open");
    definitions.querySelector("a")?.focus();
  };
  definitions.addEventListener("click", () => node.classList.remove("outline-open"));
  const actions = [
    rendered && switchView,
    entry.origin?.url && (
      <Outside class="button" href={entry.origin.url}>
        Original
      </Outside>
    ),
    <button type="button" class="medium-only" data-key="o" onclick={toOutline}>
      Outline
    </button>,
    !entry.skipReason && entry.collection === "COLLECTION_CODE" && (
      <a class="button" href={graphLink(reading.linked.repo, { path }, reading.linked.snapshotId)} data-key="d">
        Graph
      </a>
    ),
    <a class="button wide-only" href={withQuery("/chat", { repo: reading.linked.repo, q: `Explain ${path}` })} data-key="e">
      Explain
    </a>,
    <button type="button" hidden data-key="l" aria-label="Go to line" onclick={askLine} />,
  ];
  return { node, actions, show };
}
