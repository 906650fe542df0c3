// Reads a unified diff. Whatever it does not understand it keeps as a note, so that a reviewer is shown all.

export interface DiffLine {
  kind: "added" | "removed" | "same" | "note";
  text: string;
  before?: number;
  after?: number;
}

export interface DiffFile {
  path: string;
  /** Empty for a new file. */
  oldPath: string;
  lines: DiffLine[];
}

/** Git quotes a name that has odd bytes, and writes them in octal. */
function nameIn(header: string): string {
  const name = header.replace(/\t.*/s, "");
  if (!name.startsWith('"')) return name === "/dev/null" ? "" : name.replace(/^[ab]\//, "");
  const controls: Record<string, string> = { t: "\t", n: "\n", r: "\r" };
  const bytes = [...name.slice(1, -1).matchAll(/\\([0-7]{3})|\\(.)|[^\\]+/gs)].flatMap(([plain, octal, escaped]) =>
    octal ? [Number.parseInt(octal, 8)] : [...new TextEncoder().encode(escaped ? (controls[escaped] ?? escaped) : plain)],
  );
  return new TextDecoder().decode(new Uint8Array(bytes)).replace(/^[ab]\//, "");
}

interface Hunk {
  before: number;
  after: number;
  beforeLeft: number;
  afterLeft: number;
}

function inHunk(line: string, hunk: Hunk): DiffLine | undefined {
  const kind = ({ "+": "added", "-": "removed", " ": "same" } as const)[line[0] ?? " "];
  const [old, now] = [kind !== "added", kind !== "removed"];
  if (!kind || (old && hunk.beforeLeft <= 0) || (now && hunk.afterLeft <= 0)) return undefined;
  hunk.beforeLeft -= Number(old);
  hunk.afterLeft -= Number(now);
  return { kind, text: line.slice(1), before: old ? hunk.before++ : undefined, after: now ? hunk.after++ : undefined };
}

export function parseDiff(lines: string[]): DiffFile[] {
  const files: DiffFile[] = [];
  const begin = (path: string): DiffFile => files[files.push({ path, oldPath: path, lines: [] }) - 1] as DiffFile;
  let hunk: Hunk = { before: 0, after: 0, beforeLeft: 0, afterLeft: 0 };
  // Git's header has begun a file whose names are yet to come.
  let announced = false;
  for (let i = 0; i < lines.length; i++) {
    const [line = "", next = ""] = [lines[i], lines[i + 1]];
    const content = inHunk(line, hunk);
    if (!content && line.startsWith("diff --git ")) {
      begin(nameIn(line.slice(Math.max(line.lastIndexOf(" b/"), line.lastIndexOf(' "b/'), 10) + 1)));
      announced = true;
    } else if (!content && line.startsWith("--- ") && next.startsWith("+++ ")) {
      const file = (announced && files.at(-1)) || begin("");
      file.oldPath = nameIn(line.slice(4));
      file.path = nameIn(next.slice(4)) || file.oldPath;
      announced = false;
      i++;
    } else if (content || !/^index \w+\.\.\w+( \d+)?$/.test(line)) {
      (files.at(-1) ?? begin("")).lines.push(content ?? { kind: "note", text: line });
      const [, before, removed = 1, after, added = 1] = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line) ?? [];
      if (before) hunk = { before: Number(before), after: Number(after), beforeLeft: Number(removed), afterLeft: Number(added) };
    }
  }
  return files;
}
