import { type Child, jsx } from "../dom";
import { linesOf } from "../text/format";
import { type Block, type Inline, parseMarkdown } from "../text/markdown";
import { Outside } from "./parts";
import { CodeBlock } from "./source";

interface Props {
  text: string;
  /** Gives the address that a relative link stands for. Without one such a link is text. */
  resolve?: (address: string) => string | undefined;
  /** May turn parts of plain text into more, as citations into links. */
  decorate?: (text: string) => Child;
}

/** An image is a link to it and is never loaded: its address could carry what a model has read to another site. */
function inline(parts: Inline[], props: Props, linked = false): Child {
  return parts.map((part) => {
    if ("text" in part) {
      const text = (!linked && props.decorate?.(part.text)) || part.text;
      return part.kind === "code" ? <code>{text}</code> : text;
    }
    if (!("address" in part)) return jsx(part.kind, { children: inline(part.parts, props, linked) });
    const outside = /^https?:\/\//i.test(part.address);
    const href = linked ? undefined : outside ? part.address : props.resolve?.(part.address);
    const inner = inline(part.parts, props, linked || Boolean(href));
    const label =
      part.kind === "image" ? (
        <span class="image">Image{part.parts.length > 0 && [": ", inner]}</span>
      ) : part.parts.length > 0 ? (
        inner
      ) : (
        part.address
      );
    return !href ? label : outside ? <Outside href={href}>{label}</Outside> : <a href={href}>{label}</a>;
  });
}

function block(b: Block, props: Props): Child {
  const all = (blocks: Block[]) => blocks.map((each) => block(each, props));
  switch (b.kind) {
    case "paragraph":
      return <p>{inline(b.parts, props)}</p>;
    case "heading":
      return jsx(`h${Math.min(b.level + 1, 6)}`, { children: inline(b.parts, props) });
    case "code":
      return <CodeBlock lines={b.lines} language={b.language} />;
    case "quote":
      return <blockquote>{all(b.blocks)}</blockquote>;
    case "list":
      return jsx(b.start === undefined ? "ul" : "ol", { start: b.start, children: b.items.map((item) => <li>{all(item)}</li>) });
    case "table":
      return (
        <div class="table" tabindex="0">
          <table>
            {b.rows.map((cells, i) => (
              <tr>{cells.map((cell) => jsx(i === 0 ? "th" : "td", { children: inline(cell, props) }))}</tr>
            ))}
          </table>
        </div>
      );
    case "rule":
      return <hr />;
  }
}

export function Markdown(props: Props): HTMLElement {
  return <div class="prose">{parseMarkdown(linesOf(props.text)).map((b) => block(b, props))}</div>;
}
