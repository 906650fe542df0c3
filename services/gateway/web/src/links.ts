// The addresses of the views.

import type { CatalogScope, GraphNode } from "#api";
import type { Sparse } from "./api";

export function withQuery(path: string, query: Record<string, string | string[] | undefined>): string {
  const pairs = Object.entries(query).flatMap(([key, value]) => [value ?? []].flat().flatMap((each) => (each ? [[key, each]] : [])));
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/** A lone "-" parts a repository's name from a path, so one within a name is escaped. */
function escapePath(path: string): string {
  return path
    .split("/")
    .map((part) => (part === "-" ? "%2D" : encodeURIComponent(part)))
    .join("/");
}

export function unescapePath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

export interface Place {
  repo: string;
  path?: string;
  /** Without one, the place is in the newest snapshot of `ref`, or of the default. */
  snapshotId?: string;
  ref?: string;
  startLine?: number;
  endLine?: number;
  /** The definition whose references are open. */
  referencesTo?: string;
}

export function codeLink(p: Place): string {
  const lines = p.startLine ? `#L${p.startLine}${p.endLine && p.endLine > p.startLine ? `-L${p.endLine}` : ""}` : "";
  return (
    withQuery(`/code/${escapePath(p.repo)}/-/${escapePath(p.path ?? "")}`, { at: p.snapshotId, ref: p.ref, symbol: p.referencesTo }) + lines
  );
}

export function placeOf(at: URL): Place & { path: string } {
  const [repo = "", ...path] = at.pathname.slice("/code/".length).split(/\/-(?:\/|$)/);
  const [, start, end] = /^#L(\d{1,9})(?:-L?(\d{1,9}))?$/.exec(at.hash) ?? [];
  const option = (name: string) => at.searchParams.get(name) ?? undefined;
  const [first, last] = [Number(start ?? 0), Number(end ?? start ?? 0)];
  return {
    repo: unescapePath(repo),
    path: unescapePath(path.join("/-/")).replace(/\/$/, ""),
    snapshotId: option("at"),
    ref: option("ref"),
    referencesTo: option("symbol"),
    startLine: Math.min(first, last),
    endLine: Math.max(first, last),
  };
}

export function scopeOf(p: Place): Sparse<CatalogScope> {
  return p.snapshotId ? { snapshots: { [p.repo]: p.snapshotId } } : { repos: [p.repo], ref: p.ref };
}

export function scopeOfAll(repos: string[]): Sparse<CatalogScope> {
  return repos.length > 0 ? { repos } : { all: true };
}

/** The graph's name for a definition or a file. */
export function targetOf(node: { path: string; name?: string }): string {
  return node.name ? `${node.path}::${node.name}` : `./${node.path}`;
}

export function graphLink(repo: string, node?: { path: string; name?: string }, snapshotId?: string): string {
  return withQuery("/graph", { repo, target: node && targetOf(node), at: snapshotId });
}

/** Leads to a node. It keeps the snapshot or ref of `from` while it stays in that repository. */
export function nodeLink(node: GraphNode, from: Place, line = node.name ? node.startLine : 0): string {
  const version = node.repo === from.repo ? { snapshotId: from.snapshotId, ref: from.ref } : {};
  return codeLink({ repo: node.repo, path: node.path, startLine: line, ...version });
}

export const repoLink = (name: string): string => `/repos/${escapePath(name)}`;
export const runLink = (id: string): string => `/runs/${encodeURIComponent(id)}`;
