// What is one edge from a definition or a file.

import type { GraphEdge, GraphNode, GraphRelation } from "#api";
import { call } from "../../api";
import type { Child } from "../../dom";
import { graphLink, nodeLink, type Place, scopeOf, scopeOfAll, targetOf } from "../../links";
import { baseName, count, folderOf, grouped, words } from "../../text/format";
import { PathName } from "../../ui/hits";
import { Revision } from "../../ui/parts";
import { Notices } from "../../ui/states";
import { type Spoke, Star } from "./star";

export interface Asked extends Place {
  target: string;
  tests: boolean;
  libraries: boolean;
}

const maxEdges = 3000;

const keyOf = (node?: GraphNode) => `${node?.repo}\0${node?.path}\0${node?.name}`;

/** A file that stands for its folder is named with that. */
function nameOf({ name, path }: GraphNode): string {
  return (
    name ||
    path
      .split("/")
      .slice(/^(__init__|index|mod)\./.test(baseName(path)) ? -2 : -1)
      .join("/")
  );
}

function spokes(edges: GraphEdge[], end: "from" | "to", centre: GraphNode, asked: Asked): { shown: Spoke[]; hidden: number } {
  const home = { repo: centre.repo, snapshotId: asked.snapshotId };
  const within = (node: GraphNode) =>
    node.repo === centre.repo && node.path === centre.path && `${node.name}.`.startsWith(`${centre.name}.`);
  const groups = grouped(edges, (edge) => keyOf(edge[end]))
    .flatMap((group) => (group[0][end] && !within(group[0][end]) ? [{ node: group[0][end], group }] : []))
    // Other repositories come first, since they are the least expected. Then code before documents, and the most used.
    .map((each) => ({
      ...each,
      rank:
        Number(each.node.repo === centre.repo) +
        2 * Number(each.node.test || each.node.external || each.group[0].kind === "EDGE_KIND_MENTIONS"),
    }))
    .sort((a, b) => a.rank - b.rank || b.group.length - a.group.length);
  const wanted = groups.filter(({ node }) => (asked.tests || centre.test || !node.test) && (asked.libraries || !node.external));
  const shown = wanted.map(({ node, group }): Spoke => {
    const where = node.name ? node.path : folderOf(node.path);
    return {
      name: nameOf(node),
      about: node.external ? "library" : [node.repo !== centre.repo && node.repo, where].filter(Boolean).join(" › "),
      relation: [...new Set(group.map((edge) => words(edge.kind, "EDGE_KIND_")))].slice(0, 2).join(", "),
      doubtful: group.every((edge) => edge.resolution === "RESOLUTION_POSSIBLE"),
      href: node.external
        ? undefined
        : withOptions(graphLink(node.repo, node, node.repo === centre.repo ? asked.snapshotId : undefined), asked),
      source: node.external ? undefined : nodeLink(node, home, end === "from" ? group[0].line : undefined),
    };
  });
  return { shown, hidden: groups.length - wanted.length };
}

function withOptions(address: string, asked: Asked): string {
  return address + (asked.tests ? "&tests=on" : "") + (asked.libraries ? "&libraries=on" : "");
}

function Candidates({ nodes, asked }: { nodes: GraphNode[]; asked: Asked }): HTMLElement {
  return (
    <div class="stack">
      <p>That fits {nodes.length} definitions or files. Pick one.</p>
      <ul class="card rows">
        {nodes.map((node) => (
          <li>
            <a href={withOptions(graphLink(node.repo, node, asked.snapshotId), asked)} data-item>
              {node.name || baseName(node.path)}
            </a>
            <span class="muted small end">
              {node.repo} › <PathName path={node.path} />
            </span>
          </li>
        ))}
      </ul>
    </div>
  );
}

export async function neighbourhood(asked: Asked, signal: AbortSignal): Promise<Child> {
  const found = await call(
    "Graph.Query",
    { scope: asked.repo ? scopeOf(asked) : scopeOfAll([]), relation: "RELATION_DEFINITION", target: asked.target },
    signal,
  );
  const nodes = grouped(found.targets, keyOf).map(([node]) => node);
  const centre = nodes[0];
  if (!centre || (nodes.length > 1 && !centre.external)) return <Candidates nodes={nodes} asked={asked} />;

  const snapshot = found.snapshots.find((s) => s.repo === centre.repo);
  const scope = scopeOf({ repo: centre.repo, snapshotId: snapshot?.id });
  const follow = (relation: GraphRelation) =>
    call("Graph.Query", { scope, relation, target: centre.external ? centre.name : targetOf(centre), pageSize: maxEdges }, signal);
  const replies = await Promise.all(
    centre.name ? [follow("RELATION_REFERENCES"), follow("RELATION_USES")] : [follow("RELATION_DEPENDENTS"), follow("RELATION_DEPS")],
  );
  const [users, used] = [spokes(replies[0]?.edges ?? [], "from", centre, asked), spokes(replies[1]?.edges ?? [], "to", centre, asked)];
  const none = (hidden: number) => (hidden ? "Only tests or libraries. Tick them above." : "Nothing that the graph could resolve.");
  return (
    <div class="stack">
      <Notices notices={replies.flatMap((reply) => reply.notices)} />
      {replies.some((reply) => reply.nextPageToken) && (
        <p class="notices">Only the first {count(maxEdges, "edge")} on each side are drawn.</p>
      )}
      <Star
        left={{ title: centre.name ? "Used by" : "Imported by", spokes: users.shown, none: none(users.hidden) }}
        right={{ title: centre.name ? "Uses" : "Imports", spokes: used.shown, none: none(used.hidden) }}
      >
        <h2>{nameOf(centre)}</h2>
        {centre.signature && <code class="small">{centre.signature}</code>}
        {centre.path && (
          <a class="small" href={nodeLink(centre, asked)} data-key="o" aria-label={`Open ${centre.path}`}>
            <PathName path={centre.path} />
          </a>
        )}
        <span class="muted small">
          {centre.repo} <Revision of={snapshot} />
        </span>
      </Star>
      {users.hidden + used.hidden > 0 && (
        <p class="muted small">Not drawn: {count(users.hidden + used.hidden, "test or library", "tests or libraries")}.</p>
      )}
    </div>
  );
}
