// Paints source code.

import type { Child } from "../dom";
import { languageOf } from "../text/languages";
import { type Span, type Token, tokenize } from "../text/tokens";

/** These reorder the text around them, so code can be made to read otherwise than it runs. */
const reordering = /([\u202A-\u202E\u2066-\u2069])/;
/** A line with more tokens stays plain. */
const maxTokens = 1000;

export function visible(text: string): Child {
  if (!reordering.test(text)) return text;
  return text
    .split(reordering)
    .map((part, i) => (i % 2 ? <span class="control">U+{part.charCodeAt(0).toString(16).toUpperCase()}</span> : part));
}

function marked(line: string, start: number, end: number, marks: Span[]): Child {
  const parts: Child[] = [];
  let done = start;
  for (const mark of marks) {
    const [from, to] = [Math.max(mark.start, done), Math.min(mark.end, end)];
    if (from >= to) continue;
    parts.push(visible(line.slice(done, from)), <mark>{visible(line.slice(from, to))}</mark>);
    done = to;
  }
  return [parts, visible(line.slice(done, end))];
}

/** `linkFor` may give the link that a token's text goes into. */
export function paint(
  line: string,
  tokens: Token[] = [],
  marks: Span[] = [],
  linkFor?: (text: string, token: Token) => HTMLElement | undefined,
): Child {
  const parts: Child[] = [];
  let done = 0;
  for (const token of tokens.length > maxTokens ? [] : tokens) {
    const link = linkFor?.(line.slice(token.start, token.end), token);
    if (!link && token.kind === "word") continue;
    const content = <span class={token.kind}>{marked(line, token.start, token.end, marks)}</span>;
    link?.append(content);
    parts.push(marked(line, done, token.start, marks), link ?? content);
    done = token.end;
  }
  return [parts, marked(line, done, line.length, marks)];
}

export function CodeBlock({ lines, language }: { lines: string[]; language: string }): HTMLElement {
  const tokens = tokenize(lines, languageOf(language));
  return (
    <pre class="output source" tabindex="0">
      {lines.map((line, i) => [paint(line, tokens[i]), "\n"])}
    </pre>
  );
}

/** A numbered line that leads to its place. */
export function LineLink({ number, href, item, children }: { number: number; href: string; item?: boolean; children: Child }): HTMLElement {
  return (
    <a class="line" href={href} data-n={number} data-item={item} tabindex={item ? 0 : -1} draggable="false">
      <span>{children}</span>
    </a>
  );
}
