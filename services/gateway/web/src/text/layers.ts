// Lays a directed graph out in columns, so that its edges run from left to right and seldom cross.

export interface Slot {
  /** Absent where an edge only passes through. */
  name?: string;
  column: number;
  row: number;
}

export interface Layout {
  columns: Slot[][];
  /** For each edge, the slots that it runs through. One that closes a cycle runs from right to left. */
  routes: Slot[][];
}

type Edge = readonly [from: string, to: string];

/** Each name's column: one more than that of anything that leads to it, cycles apart. */
function columnsOf(edges: readonly Edge[]): Map<string, number> {
  const columns = new Map<string, number>();
  const open = new Set<string>();
  const visit = (name: string): number => {
    if (!columns.has(name)) {
      open.add(name);
      const before = edges.filter(([from, to]) => to === name && !open.has(from)).map(([from]) => visit(from));
      open.delete(name);
      columns.set(name, Math.max(-1, ...before) + 1);
    }
    return columns.get(name) ?? 0;
  };
  edges.flat().forEach(visit);
  return columns;
}

export function layOut(edges: readonly Edge[]): Layout {
  const columns: Slot[][] = [];
  const place = (column: number, name?: string): Slot => {
    columns[column] ??= [];
    const slot = { name, column, row: columns[column].length };
    columns[column].push(slot);
    return slot;
  };
  const named = new Map([...columnsOf(edges)].map(([name, column]) => [name, place(column, name)]));
  const routes = edges.map((edge) => {
    const [from, to] = edge.map((name) => named.get(name)) as [Slot, Slot];
    const way = Math.sign(to.column - from.column);
    return [from, ...Array.from({ length: Math.abs(to.column - from.column) - 1 }, (_, i) => place(from.column + way * (i + 1))), to];
  });

  // Each slot moves to the mean height of its neighbours on one side, and the sweeps change sides.
  const hops = routes.flatMap((route) => route.slice(1).map((slot, i) => [route[i] as Slot, slot]));
  for (const side of [-1, 1, -1, 1, -1]) {
    for (const column of side < 0 ? columns : columns.toReversed()) {
      const mean = (slot: Slot) => {
        const near = hops.filter((hop) => hop.includes(slot)).flatMap((hop) => hop.filter((other) => other.column === slot.column + side));
        return near.length > 0 ? near.reduce((sum, other) => sum + other.row, 0) / near.length : slot.row;
      };
      const means = new Map(column.map((slot) => [slot, mean(slot)]));
      column.sort((a, b) => (means.get(a) ?? 0) - (means.get(b) ?? 0));
      for (const [row, slot] of column.entries()) slot.row = row;
    }
  }
  return { columns, routes };
}
