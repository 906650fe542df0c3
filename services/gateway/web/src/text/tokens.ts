// Finds what to colour in source code.

import type { Language } from "./languages";

export type Kind = "comment" | "string" | "number" | "keyword" | "call" | "type" | "word";

export interface Span {
  start: number;
  end: number;
}

export interface Token extends Span {
  kind: Kind;
}

/** A longer text stays plain. */
const maxLength = 2_000_000;

const compiled = new Map<Language, { pattern: RegExp; keywords: Set<string> }>();

function compile(language: Language): { pattern: RegExp; keywords: Set<string> } {
  const either = (patterns: RegExp[]) => patterns.map((p) => p.source).join("|");
  const known = compiled.get(language) ?? {
    pattern: new RegExp(
      `(${either(language.comments)})|(${either(language.strings)})|(\\d\\w*(?:\\.\\d\\w*)?)|[\\p{L}_][\\p{L}\\p{N}_]*`,
      "gu",
    ),
    keywords: new Set(language.keywords.split(" ")),
  };
  compiled.set(language, known);
  return known;
}

/** The tokens of each line, in order. One that spans lines has a part in each. */
export function tokenize(lines: string[], language: Language | undefined): Token[][] {
  const tokens: Token[][] = lines.map(() => []);
  const text = lines.join("\n");
  if (!language || text.length > maxLength) return tokens;
  const { pattern, keywords } = compile(language);
  const ofWord = (word: string, next?: string): Kind =>
    keywords.has(word) ? "keyword" : /^[A-Z].*[a-z]/.test(word) ? "type" : next === "(" ? "call" : "word";
  let [line, lineStart] = [0, 0];
  for (const match of text.matchAll(pattern)) {
    const end = match.index + match[0].length;
    const kind = match[1] ? "comment" : match[2] ? "string" : match[3] ? "number" : ofWord(match[0], text[end]);
    for (;;) {
      const lineEnd = lineStart + (lines[line]?.length ?? 0);
      const [from, to] = [Math.max(match.index, lineStart), Math.min(end, lineEnd)];
      if (from < to) tokens[line]?.push({ start: from - lineStart, end: to - lineStart, kind });
      if (end <= lineEnd) break;
      [line, lineStart] = [line + 1, lineEnd + 1];
    }
  }
  return tokens;
}
