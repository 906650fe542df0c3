// Reads the Markdown that models and READMEs commonly use. It has no HTML: a tag is text like any other.

export type Inline =
  | { kind: "text" | "code"; text: string }
  | { kind: "strong" | "em" | "del"; parts: Inline[] }
  | { kind: "link" | "image"; address: string; parts: Inline[] };

export type Block =
  | { kind: "paragraph"; parts: Inline[] }
  | { kind: "heading"; level: number; parts: Inline[] }
  | { kind: "code"; language: string; lines: string[] }
  | { kind: "quote"; blocks: Block[] }
  | { kind: "list"; start?: number; items: Block[][] }
  | { kind: "table"; rows: Inline[][][] }
  | { kind: "rule" };

/** Deeper nesting is left as text. With that and the bounds in the patterns, the time is linear. */
const maxDepth = 8;

const inline = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<!`)(?<ticks>`{1,3})(?<code>[^`].{0,1000}?)(?<!`)\k<ticks>(?!`)/,
    /(?<image>!?)\[(?<label>(?:[^[\]]|\[[^[\]]{0,300}\]){0,500})\]\((?<address>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})(?: "[^"]{0,200}")?\)/,
    /(?<url>\bhttps?:\/\/[^\s<>()`]{0,2000}[^\s<>()`.,;:!?'"*])/,
    /\*\*(?<strong>\S.{0,500}?)(?<!\s)\*\*/,
    /~~(?<del>\S.{0,500}?)(?<!\s)~~/,
    // A name such as __init__ or a product such as a*b*c is not emphasis.
    /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_][^*_]{0,500}?)(?<!\s)\k<mark>(?![\w*])/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "gs",
);

function toInline(found: Record<string, string | undefined>, depth: number): Inline {
  const { escaped, code, image, label, address, url, strong, del, em } = found;
  if (escaped) return { kind: "text", text: escaped };
  if (code) return { kind: "code", text: code };
  if (url) return { kind: "link", address: url, parts: [{ kind: "text", text: url }] };
  if (address) return { kind: image ? "image" : "link", address, parts: parseInline(label ?? "", depth + 1) };
  return { kind: strong ? "strong" : del ? "del" : "em", parts: parseInline(strong ?? del ?? em ?? "", depth + 1) };
}

function parseInline(text: string, depth = 0): Inline[] {
  const parts: Inline[] = [];
  let done = 0;
  for (const match of depth < maxDepth ? text.matchAll(inline) : []) {
    if (match.index > done) parts.push({ kind: "text", text: text.slice(done, match.index) });
    parts.push(toInline(match.groups ?? {}, depth));
    done = match.index + match[0].length;
  }
  return done < text.length ? [...parts, { kind: "text", text: text.slice(done) }] : parts;
}

const fence = /^( {0,3})(`{3,}(?!.*`)|~{3,}) ?([\w+#-]*)/;
const heading = /^(#{1,6}) (.*)/s;
const rule = /^(-{3,}|\*{3,}|_{3,})\s*$/;
const quote = /^ {0,3}> ?/;
const item = /^( {0,3})(?:[-*+]|(\d{1,9})[.)]) {1,3}/;
const indented = /^( {4}|\t)/;
const blank = (line: string) => line.trim() === "";
const startsBlock = (line: string) => [fence, heading, rule, quote, item].some((pattern) => pattern.test(line));

class Reader {
  private at = 0;

  constructor(
    private readonly lines: string[],
    private readonly depth: number,
  ) {}

  private peek(ahead = 0): string {
    return this.lines[this.at + ahead] ?? "";
  }

  private take(fits: (line: string) => boolean): string[] {
    const from = this.at;
    while (this.at < this.lines.length && fits(this.peek())) this.at++;
    return this.lines.slice(from, this.at);
  }

  private nested(lines: string[]): Block[] {
    return new Reader(lines, this.depth + 1).blocks();
  }

  blocks(): Block[] {
    const blocks: Block[] = [];
    for (this.take(blank); this.at < this.lines.length; this.take(blank)) blocks.push(this.block(this.peek()));
    return blocks;
  }

  private block(line: string): Block {
    const [, hashes, title = ""] = heading.exec(line) ?? [];
    if (hashes || rule.test(line)) {
      this.at++;
      return hashes ? { kind: "heading", level: hashes.length, parts: parseInline(title) } : { kind: "rule" };
    }
    if (fence.test(line)) return this.fenced(line);
    if (indented.test(line))
      return { kind: "code", language: "", lines: this.take((l) => indented.test(l)).map((l) => l.replace(indented, "")) };
    if (this.depth < maxDepth && quote.test(line))
      return { kind: "quote", blocks: this.nested(this.take((l) => quote.test(l)).map((l) => l.replace(quote, ""))) };
    if (this.depth < maxDepth && item.test(line)) return this.list(item.exec(line)?.[2]);
    if (line.includes("|") && /^[\s|:-]+$/.test(this.peek(1)) && this.peek(1).includes("|")) return this.table();
    this.at++;
    if (/^(=+|-{2,})$/.test(this.peek())) {
      this.at++;
      return { kind: "heading", level: this.peek(-1).startsWith("=") ? 1 : 2, parts: parseInline(line) };
    }
    const lines = [line, ...this.take((l) => !blank(l) && !startsBlock(l))];
    // A paragraph of HTML, as at the top of many a README, reads best as the source that it is.
    const isHTML = /^<[!\w/]/.test(line) && lines.at(-1)?.endsWith(">");
    return isHTML ? { kind: "code", language: "html", lines } : { kind: "paragraph", parts: parseInline(lines.join("\n")) };
  }

  /** A fence that is not closed runs to the end, as while an answer is still coming. */
  private fenced(opening: string): Block {
    const [, indent = "", marks = "", language = ""] = fence.exec(opening) ?? [];
    this.at++;
    const lines = this.take((l) => !(l.trim().startsWith(marks) && /^[`~]+$/.test(l.trim())));
    this.at++;
    return { kind: "code", language, lines: lines.map((l) => (l.startsWith(indent) ? l.slice(indent.length) : l)) };
  }

  private list(start: string | undefined): Block {
    const items: Block[][] = [];
    for (let found = item.exec(this.peek()); found && !found[2] === !start; found = item.exec(this.peek())) {
      const [marker, indent = ""] = found;
      const first = this.peek().slice(marker.length);
      this.at++;
      const rest = this.take((l) => blank(l) || l.startsWith(`${indent}  `) || (!blank(this.peek(-1)) && !startsBlock(l)));
      const margin = new RegExp(`^ {0,${marker.length}}`);
      items.push(this.nested([first, ...rest.map((l) => l.replace(margin, ""))]));
    }
    return { kind: "list", start: start ? Number(start) : undefined, items };
  }

  private table(): Block {
    const cells = (row: string) =>
      row
        .trim()
        .replace(/^\||(?<!\\)\|$/g, "")
        .split(/(?<!\\)\|/)
        .map((cell) => parseInline(cell.trim().replaceAll("\\|", "|")));
    const rows = this.take((l) => l.includes("|"));
    return { kind: "table", rows: rows.filter((_, i) => i !== 1).map(cells) };
  }
}

export function parseMarkdown(lines: string[]): Block[] {
  return new Reader(lines, 0).blocks();
}
