// Finds a query's words in a hit, as search splits names: sessionExpiry and session_expiry are the same two words.

import type { Span } from "./tokens";

const part = /\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|\p{Lo}+|\p{N}+/gu;
const common = new Set(
  "a an and are at by do does for from how in is it of on or that the this to what when where which why with".split(" "),
);

function stem(word: string): string {
  const lower = word.toLowerCase();
  return lower.length > 4 ? lower.replace(/(ing|ed|es|s|e|y)$/, "") : lower;
}

export function termsOf(query: string): Set<string> {
  const all = (query.match(part) ?? []).map(stem);
  const telling = all.filter((word) => word.length > 1 && !common.has(word));
  return new Set(telling.length > 0 ? telling : all);
}

/** Words that follow each other in a name make one span. */
export function marksIn(line: string, terms: Set<string>): Span[] {
  const marks: Span[] = [];
  for (const { 0: word, index: start } of line.matchAll(part)) {
    if (!terms.has(stem(word))) continue;
    const last = marks.at(-1);
    if (last && /^_?$/.test(line.slice(last.end, start))) last.end = start + word.length;
    else marks.push({ start, end: start + word.length });
  }
  return marks;
}

/** Where the run of so many lines starts that has the most of the query's words. The earliest wins. */
export function bestWindow(lines: string[], marks: Span[][], length: number): number {
  const found = lines.map((line, i) => (marks[i] ?? []).flatMap((mark) => (line.slice(mark.start, mark.end).match(part) ?? []).map(stem)));
  const scores = found
    .slice(0, Math.max(lines.length - length + 1, 1))
    .map((_, start) => new Set(found.slice(start, start + length).flat()).size);
  const first = scores.indexOf(scores.reduce((a, b) => Math.max(a, b), 0));
  // A later window has its best line last, and is moved on to show what follows that.
  return first > 0 ? Math.min(first + 2, lines.length - length) : 0;
}
