// The results of a search and of a grep.

import type { CatalogSnapshot, RetrievalHit, RetrievalMatch } from "#api";
import { type Child, fill } from "../dom";
import { codeLink } from "../links";
import { baseName, count, folderOf, grouped, linesOf, unindented } from "../text/format";
import { languageOf } from "../text/languages";
import { bestWindow, marksIn } from "../text/terms";
import { tokenize } from "../text/tokens";
import { Outside, Revision, Tag } from "./parts";
import { LineLink, paint } from "./source";

const shownLines = 8;

export function PathName({ path }: { path: string }): HTMLElement {
  return (
    <span class="path">
      {folderOf(path) && `${folderOf(path)}/`}
      <b>{baseName(path)}</b>
    </span>
  );
}

function Head(props: {
  of: RetrievalHit | RetrievalMatch;
  href: string;
  snapshots: CatalogSnapshot[];
  item?: boolean;
  children?: Child;
}): HTMLElement {
  return (
    <div class="head">
      <a href={props.href} data-item={props.item}>
        <span class="muted">{props.of.repo} › </span>
        <PathName path={props.of.path} />
      </a>
      {props.children}
      <span class="end">
        <Revision of={props.snapshots.find((s) => s.id === props.of.snapshotId && s.repo === props.of.repo) ?? props.of} />
      </span>
    </div>
  );
}

export function Hit({ hit, terms, snapshots }: { hit: RetrievalHit; terms: Set<string>; snapshots: CatalogSnapshot[] }): HTMLElement {
  const place = { repo: hit.repo, path: hit.path, snapshotId: hit.snapshotId };
  const lines = unindented(linesOf(hit.text)).map((line) => line.slice(0, 500));
  const tokens = tokenize(lines, languageOf(hit.path));
  const marks = lines.map((line) => marksIn(line, terms));
  const body = <div class={`source snippet ${hit.collection === "COLLECTION_DOCS" ? "wrapped" : ""}`} />;
  const show = (from: number, to: number) =>
    fill(
      body,
      lines.slice(from, to).map((line, i) => {
        // The text of a web page or a notebook may have more lines than its place.
        const number = Math.min(hit.startLine + from + i, hit.endLine);
        return (
          <LineLink number={number} href={codeLink({ ...place, startLine: number })}>
            {paint(line, tokens[from + i], marks[from + i])}
          </LineLink>
        );
      }),
    );
  const start = bestWindow(lines, marks, shownLines);
  show(start, start + shownLines);
  let whole = false;
  const closed = `Show all ${count(lines.length, "line")}`;
  const toggle = () => {
    whole = !whole;
    show(whole ? 0 : start, whole ? lines.length : start + shownLines);
    button.textContent = whole ? "Show fewer" : closed;
  };
  const button = (
    <button type="button" class="foot" onclick={toggle}>
      {closed}
    </button>
  );
  return (
    <article class="card">
      <Head of={hit} snapshots={snapshots} href={codeLink({ ...place, startLine: hit.startLine, endLine: hit.endLine })} item>
        {hit.symbol && <span class="symbol">{hit.symbol}</span>}
        {hit.collection === "COLLECTION_DOCS" && <Tag>{hit.page ? `docs, page ${hit.page}` : "docs"}</Tag>}
        {/^https?:/.test(hit.url) && <Outside href={hit.url}>Original</Outside>}
      </Head>
      {body}
      {lines.length > shownLines && button}
    </article>
  );
}

function Match({ match }: { match: RetrievalMatch }): HTMLElement {
  const characters = [...match.text];
  const offset = (codePoints: number) => characters.slice(0, codePoints).join("").length;
  const marks = match.spans.map((span) => ({ start: offset(span.start), end: offset(span.end) }));
  return (
    <LineLink number={match.line} href={codeLink({ ...match, startLine: match.line })} item>
      {paint(match.text, tokenize([match.text], languageOf(match.path))[0], marks)}
    </LineLink>
  );
}

export function matchCards(matches: RetrievalMatch[], snapshots: CatalogSnapshot[]): Child {
  return grouped(matches, (m) => `${m.repo}\0${m.path}`).map((inFile) => (
    <article class="card">
      <Head of={inFile[0]} snapshots={snapshots} href={codeLink({ ...inFile[0], startLine: inFile[0].line })} />
      <div class="source snippet wrapped">
        {inFile.map((match) => (
          <Match match={match} />
        ))}
      </div>
    </article>
  ));
}
