// Small pieces that many views show.

import type { CatalogSnapshot } from "#api";
import type { Child } from "../dom";
import { relative } from "../text/format";

export type Tone = "good" | "bad" | "warn" | "busy" | "";

export function Tag({ tone = "", children }: { tone?: Tone; children: Child }): HTMLElement {
  return <span class={`tag ${tone}`}>{children}</span>;
}

export function When({ time }: { time?: string }): HTMLElement {
  const date = new Date(time ?? 0);
  return (
    <time datetime={time} title={time && date.toLocaleString()}>
      {time ? relative(date) : "never"}
    </time>
  );
}

/** The commit that something was read at. */
export function Revision({ of }: { of?: Pick<CatalogSnapshot, "commit"> & Partial<CatalogSnapshot> }): HTMLElement {
  const about = of?.commit
    ? `Read at commit ${of.commit}${of.dirty ? ", with changes that are not committed" : ""}`
    : "Read from files that are in no commit";
  return (
    <span class="revision" title={about}>
      {of?.commit ? of.commit.slice(0, 8) + (of.dirty ? " + changes" : "") : "no commit"}
    </span>
  );
}

export function Outside({ href, class: kind, children }: { href: string; class?: string; children: Child }): HTMLElement {
  return (
    <a href={href} class={kind} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

/** A table that scrolls by itself where it is too wide. */
export function Table({ label, head, body }: { label: string; head: string[]; body: HTMLElement }): HTMLElement {
  return (
    <section
      class="table"
      tabindex="0"
      aria-label={label}
      style={head.map((name, i) => `--head-${i + 1}: "${name && CSS.escape(`${name} `)}"`).join(";")}
    >
      <table>
        <thead>
          <tr>
            {head.map((name) => (
              <th scope="col">{name || <span class="unseen">Actions</span>}</th>
            ))}
          </tr>
        </thead>
        {body}
      </table>
    </section>
  );
}

export function row(...cells: Child[]): HTMLElement {
  return (
    <tr>
      {cells.map((cell) => (
        <td>{cell}</td>
      ))}
    </tr>
  );
}

/** Names and their values. A name without a value is left out. */
export function Facts({ facts }: { facts: Record<string, Child> }): HTMLElement {
  return <dl class="facts">{Object.entries(facts).map(([name, value]) => (value ? [<dt>{name}</dt>, <dd>{value}</dd>] : undefined))}</dl>;
}

export function Output({ text }: { text: string }): HTMLElement {
  return (
    <pre class="output" tabindex="0">
      {text}
    </pre>
  );
}

export function Section({ title, children }: { title: string; children: Child }): HTMLElement {
  return (
    <section class="stack" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** The clipboard is closed to a page that is not served over HTTPS or from loopback. */
export function Copy({ text, label }: { text: string; label: string }): HTMLElement {
  const copy = async () => {
    button.textContent = await navigator.clipboard.writeText(text).then(
      () => "Copied",
      () => "The browser refused",
    );
    setTimeout(() => button.replaceChildren(label), 1500);
  };
  const button = (
    <button type="button" hidden={!navigator.clipboard} onclick={copy}>
      {label}
    </button>
  );
  return button;
}
