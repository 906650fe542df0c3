// How repositories depend on each other.

import type { GraphDependency } from "#api";
import { call } from "../../api";
import type { Child } from "../../dom";
import { codeLink, graphLink, repoLink, scopeOfAll } from "../../links";
import { count } from "../../text/format";
import { layOut, type Slot } from "../../text/layers";
import { row, Section, Table } from "../../ui/parts";
import { Empty, Notices } from "../../ui/states";
import { type Spoke, Star } from "./star";

/** A picture of more is not readable, so it keeps to the strongest. */
const maxDrawn = 60;
const [boxWidth, columnWidth, boxHeight, passHeight] = [180, 270, 52, 16];

const packagesOf = (d: GraphDependency) => d.packages.map((p) => p.name).join(", ");

function Picture({ dependencies }: { dependencies: GraphDependency[] }): HTMLElement {
  const { columns, routes } = layOut(dependencies.map((d) => [d.dependent, d.library]));
  const heightOf = (slots: Slot[]) => slots.reduce((sum, slot) => sum + (slot.name ? boxHeight : passHeight), 0);
  const [width, height] = [(columns.length - 1) * columnWidth + boxWidth, Math.max(...columns.map(heightOf))];
  const y = (slot: Slot) => {
    const column = columns[slot.column] ?? [];
    return (height - heightOf(column)) / 2 + heightOf(column.slice(0, slot.row)) + heightOf([slot]) / 2;
  };
  const curves = routes.map((route) => {
    const way = (route[0]?.column ?? 0) < (route[1]?.column ?? 0) ? 1 : -1;
    // An edge that runs back is set lower, so that two repositories that use each other show both.
    const points = route.map((slot) => ({ middle: slot.column * columnWidth + boxWidth / 2, y: y(slot) + (way < 0 ? 8 : 0) }));
    const hops = points.slice(1).map((to, i) => {
      const from = points[i] ?? to;
      const [start, end] = [from.middle + (way * boxWidth) / 2, to.middle - (way * boxWidth) / 2];
      const last = i === points.length - 2;
      return `${i ? "L" : "M"}${start} ${from.y}C${(start + end) / 2} ${from.y} ${(start + end) / 2} ${to.y} ${end - (last ? way * 6 : 0)} ${to.y}`;
    });
    const tip = points.at(-1) ?? { middle: 0, y: 0 };
    return [
      <path d={hops.join("")} />,
      <path class="tip" d={`M${tip.middle - way * (boxWidth / 2 + 7)} ${tip.y - 4}l${way * 7} 4l${-way * 7} 4z`} />,
    ];
  });
  const light = (name?: string) => {
    for (const [i, { dependent, library }] of dependencies.entries()) {
      for (const part of curves[i] ?? []) part.classList.toggle("lit", name === dependent || name === library);
    }
  };
  const box = (slot: Slot) => (
    <a
      class="spoke"
      href={graphLink(slot.name ?? "")}
      title={slot.name}
      style={`left: ${slot.column * columnWidth}px; top: ${y(slot)}px; width: ${boxWidth}px`}
      data-item
      onpointerenter={() => light(slot.name)}
      onpointerleave={() => light()}
      onfocus={() => light(slot.name)}
      onblur={() => light()}
    >
      <b>{slot.name}</b>
    </a>
  );
  return (
    <section class="card map" aria-label="Picture of the dependencies">
      <div style={`width: ${width}px; height: ${height}px`}>
        <svg class="curves" width={width} height={height} aria-hidden="true">
          {curves}
        </svg>
        {columns.flat().map((slot) => slot.name && box(slot))}
      </div>
    </section>
  );
}

function Around({ repo, dependencies }: { repo: string; dependencies: GraphDependency[] }): HTMLElement {
  const spokes = (near: "dependent" | "library", far: "dependent" | "library") =>
    dependencies
      .filter((d) => d[near] === repo)
      .map((d): Spoke => ({ name: d[far], about: packagesOf(d), relation: count(d.edges, "edge"), href: graphLink(d[far]) }));
  return (
    <Star
      left={{ title: "Used by", spokes: spokes("library", "dependent"), none: "No repository that you can read." }}
      right={{ title: "Uses", spokes: spokes("dependent", "library"), none: "No repository that you can read." }}
    >
      <h2>{repo}</h2>
      <span class="row small">
        <a href={codeLink({ repo })}>Files</a> <a href={repoLink(repo)}>Index</a> <a href="/graph">All repositories</a>
      </span>
    </Star>
  );
}

export async function repositories(repo: string, signal: AbortSignal): Promise<Child> {
  const reply = await call("Graph.Dependencies", { scope: scopeOfAll(repo ? [repo] : []) }, signal);
  const strongest = reply.dependencies.toSorted((a, b) => b.edges - a.edges);
  if (repo) return [<Notices notices={reply.notices} />, <Around repo={repo} dependencies={strongest} />];
  if (strongest.length === 0) {
    return (
      <Empty title="No repository uses another">
        An arrow appears when one imports a package that another publishes, so <a href="/repos">add your libraries</a>. Or name a symbol or
        a file above.
      </Empty>
    );
  }
  const link = (name: string) => <a href={graphLink(name)}>{name}</a>;
  return [
    <Notices notices={reply.notices} />,
    <p class="muted">
      An arrow leads from a repository to one that it uses.{" "}
      {strongest.length > maxDrawn &&
        `The ${maxDrawn} strongest of ${strongest.length} are drawn; pick a repository to see all of its own.`}
    </p>,
    <Picture dependencies={strongest.slice(0, maxDrawn)} />,
    <Section title="Dependencies">
      <Table
        label="List of the dependencies"
        head={["Repository", "Uses", "Packages", "Edges"]}
        body={
          <tbody>
            {reply.dependencies.map((d) => row(link(d.dependent), link(d.library), packagesOf(d), d.edges.toLocaleString("en")))}
          </tbody>
        }
      />
    </Section>,
  ];
}
