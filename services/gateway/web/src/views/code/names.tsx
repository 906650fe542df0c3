// Ties the words of a file to the graph. An edge has a line but no column, so a word is matched by its name.

import type { GraphEdge, GraphNode } from "#api";
import { codeLink, nodeLink } from "../../links";
import { baseName, folderOf, grouped, lastName } from "../../text/format";
import { openDialog } from "../../ui/dialog";
import { PathName } from "../../ui/hits";
import type { Lines, LinkFor } from "./lines";
import type { Reading } from "./page";

/** The word by which source names a node. A module goes by its file's name or its folder's. */
function wordFor(node: GraphNode): string {
  if (node.name) return lastName(node.name);
  const stem = baseName(node.path).replace(/\.[^.]*$/, "");
  return (["__init__", "index", "mod"].includes(stem) && baseName(folderOf(node.path))) || stem;
}

function offer(word: string, nodes: GraphNode[], reading: Reading): void {
  openDialog(
    `${word} may be any of these`,
    <div class="found">
      {nodes.map((node) => (
        <a href={nodeLink(node, reading.linked)}>
          {node.name} <span class="muted">in {node.repo !== reading.pinned.repo && `${node.repo} › `}</span>
          <PathName path={node.path} />
        </a>
      ))}
    </div>,
  );
}

/** A definition's name opens its references, and any other name leads to its definition. */
export function linkNames(reading: Reading, lines: Lines, definitions: GraphNode[], edges: GraphEdge[]): LinkFor {
  const defined = new Map(
    definitions.map((node) => [`${lines.lineOfName(lastName(node.name), node.startLine, node.endLine)} ${lastName(node.name)}`, node]),
  );
  const onLine = new Map(grouped(edges, (edge) => String(edge.line)).map((group) => [group[0].line, group]));
  return (line, text, token) => {
    if (token.kind === "comment") return undefined;
    const own = defined.get(`${line} ${text}`);
    if (own)
      return (
        <a
          class="defined"
          href={codeLink({ ...reading.linked, path: own.path, referencesTo: own.name, startLine: line })}
          title={`References to ${own.name}`}
        />
      );
    const fits = ({ to }: GraphEdge) =>
      to?.path && (token.kind === "string" ? !to.name && text.includes(wordFor(to)) : text === wordFor(to));
    const found = onLine.get(line)?.filter(fits) ?? [];
    const certain = found.filter((edge) => edge.resolution !== "RESOLUTION_POSSIBLE");
    const nodes = grouped(
      (certain.length > 0 ? certain : found).flatMap((edge) => edge.to ?? []),
      (node) => nodeLink(node, reading.linked),
    ).map(([node]) => node);
    const [first] = nodes;
    if (!first) return undefined;
    const choose = (event: Event) => {
      // Back then returns to this line.
      history.replaceState(null, "", `#L${line}`);
      if (nodes.length === 1) return;
      event.preventDefault();
      offer(text, nodes, reading);
    };
    return <a href={nodeLink(first, reading.linked)} title={[first.signature, first.path].filter(Boolean).join("\n")} onclick={choose} />;
  };
}
