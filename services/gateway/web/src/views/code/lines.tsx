// A file's lines. They start as plain text, which the browser's own search finds, and are painted as they come near.

import { fill } from "../../dom";
import { languageOf } from "../../text/languages";
import { type Token, tokenize } from "../../text/tokens";
import { paint } from "../../ui/source";

const partLines = 60;

export type LinkFor = (line: number, text: string, token: Token) => HTMLElement | undefined;

export class Lines {
  readonly node: HTMLElement;
  private readonly parts: HTMLElement[] = [];
  private readonly tokens: Token[][];
  private readonly watcher: IntersectionObserver;
  private linkFor?: LinkFor;
  private chosen = { start: 0, end: 0 };

  constructor(
    private readonly lines: string[],
    path: string,
    signal: AbortSignal,
  ) {
    this.tokens = tokenize(lines, languageOf(path));
    for (let from = 0; from < lines.length; from += partLines) {
      const part = lines.slice(from, from + partLines);
      this.parts.push(
        <div class="plain" style={`--lines: ${part.length}`}>
          {part.join("\n")}
        </div>,
      );
    }
    this.node = (
      <section class="pane source file" tabindex="0" aria-label="Source" style={`--digits: ${Math.max(String(lines.length).length, 3)}`}>
        <div>{this.parts}</div>
      </section>
    );
    const near = (entries: IntersectionObserverEntry[]) => {
      for (const entry of entries) if (entry.isIntersecting) this.paint(this.parts.indexOf(entry.target as HTMLElement));
    };
    this.watcher = new IntersectionObserver(near, { root: this.node, rootMargin: "600px 0px" });
    for (const part of this.parts) this.watcher.observe(part);
    signal.addEventListener("abort", () => this.watcher.disconnect());
  }

  private paint(index: number, again = false): void {
    const part = this.parts[index];
    if (!part || part.classList.contains("plain") === again) return;
    const from = index * partLines;
    const line = (text: string, i: number) => {
      const n = from + i + 1;
      return (
        <div class={this.isChosen(n) ? "line chosen" : "line"} data-line={n}>
          <a class="number-link" href={`#L${n}`} data-n={n} tabindex="-1" aria-hidden="true" />
          <span>{paint(text, this.tokens[n - 1], [], (word, token) => this.linkFor?.(n, word, token))}</span>
        </div>
      );
    };
    const hadFocus = part.contains(document.activeElement);
    part.classList.remove("plain");
    fill(part, this.lines.slice(from, from + partLines).map(line));
    if (hadFocus) this.focusLine(this.chosen.start);
  }

  private isChosen(line: number): boolean {
    return line >= this.chosen.start && line <= this.chosen.end;
  }

  private element(line: number): HTMLElement | null {
    this.paint(Math.floor((line - 1) / partLines));
    return this.node.querySelector(`[data-line="${line}"]`);
  }

  /** From there the Tab key goes on to the line's names. */
  private focusLine(line: number): void {
    const element = this.element(line) ?? this.node;
    if (element !== this.node) element.tabIndex = -1;
    element.focus({ preventScroll: true });
  }

  /** Turns names into links, also in what has been painted. */
  link(linkFor: LinkFor): void {
    this.linkFor = linkFor;
    for (const index of this.parts.keys()) this.paint(index, true);
  }

  /** Marks lines, and scrolls to them unless one is in sight. */
  choose(start: number, end: number, focus: boolean): void {
    this.chosen = { start, end };
    for (const each of this.node.querySelectorAll<HTMLElement>("[data-line]"))
      each.classList.toggle("chosen", this.isChosen(Number(each.dataset.line)));
    const first = this.element(Math.min(start, this.lines.length));
    if (!first) return;
    const [at, pane] = [first.getBoundingClientRect(), this.node.getBoundingClientRect()];
    if (at.top < pane.top || at.bottom > pane.bottom) this.node.scrollTop += at.top - pane.top - Math.min(pane.height / 4, 120);
    if (focus) this.focusLine(start);
  }

  /** The line of a definition that has its name: its first may be a decorator's. */
  lineOfName(name: string, start: number, end: number): number {
    for (let n = start; n <= Math.min(end, start + 40); n++) {
      const text = this.lines[n - 1] ?? "";
      if (!/^\s*@/.test(text) && this.tokens[n - 1]?.some((token) => text.slice(token.start, token.end) === name)) return n;
    }
    return start;
  }
}
