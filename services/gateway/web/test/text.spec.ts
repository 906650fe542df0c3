// The parts that read text and need no browser. FUZZ_ROUNDS and FUZZ_SEED make the random cases a fuzzer.

import { expect, test } from "@playwright/test";
import { isSafeLink } from "../src/dom";
import { codeLink, placeOf } from "../src/links";
import { parseDiff } from "../src/text/diff";
import { linesOf } from "../src/text/format";
import { languageOf } from "../src/text/languages";
import { layOut } from "../src/text/layers";
import { type Block, type Inline, parseMarkdown } from "../src/text/markdown";
import { marksIn, termsOf } from "../src/text/terms";
import { tokenize } from "../src/text/tokens";

function* randomTexts(pieces: string[]): Generator<string> {
  let state = Number(process.env.FUZZ_SEED ?? 1);
  const below = (n: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % n;
  };
  for (let round = 0; round < Number(process.env.FUZZ_ROUNDS ?? 1500); round++)
    yield Array.from({ length: below(40) }, () => pieces[below(pieces.length)]).join("");
}

function holds(pieces: string[], property: (text: string) => boolean): void {
  for (const text of randomTexts(pieces)) if (!property(text)) throw new Error(`it does not hold for ${JSON.stringify(text)}`);
}

function written(node: Block | Inline): string {
  const all = (nodes: (Block | Inline)[]) => nodes.map(written).join("");
  if (node.kind === "text") return node.text;
  if ("text" in node) return `code(${node.text})`;
  if ("lines" in node) return `${node.language}{${node.lines.join("/")}}`;
  if ("parts" in node) return `${node.kind}(${all(node.parts)}${"address" in node ? `>${node.address}` : ""})`;
  if (node.kind === "list") return `list${node.start ?? ""}(${node.items.map(all).join(",")})`;
  if (node.kind === "table") return `table(${node.rows.map((cells) => cells.map(all).join(",")).join("/")})`;
  return node.kind === "quote" ? `quote(${all(node.blocks)})` : "rule";
}

const read = (text: string) => parseMarkdown(linesOf(text)).map(written).join("").replaceAll("paragraph", "p");

test("Markdown", () => {
  for (const [text, want] of Object.entries({
    "# A\r\nb\nc\n\n---\nD\n===": "heading(A)p(b\nc)ruleheading(D)",
    "**a** *b* ~~c~~ `*d*` ``e`f`` \\*g\\*": "p(strong(a) em(b) del(c) code(*d*) code(e`f) *g*)",
    "__init__ and snake_case_name and a*b*c and 2 * 3 * 4": "p(__init__ and snake_case_name and a*b*c and 2 * 3 * 4)",
    "[![a](i.png)](x_(y)) see https://example.com/a.":
      "p(link(image(a>i.png)>x_(y)) see link(https://example.com/a>https://example.com/a).)",
    "<script>alert(1)</script>": "html{<script>alert(1)</script>}",
    "2. a\n   - b\n\n   ```go\n   c\n   ```\n3. d\n\ne": "list2(p(a)list(p(b))go{c},p(d))p(e)",
    "> a\n> > b": "quote(p(a)quote(p(b)))",
    "| a | b |\n|---|:-:|\n| c \\| d | `e` |": "table(a,b/c | d,code(e))",
    "````md\n```\nstill coming": "md{```/still coming}",
  })) {
    expect(read(text)).toBe(want);
  }
  expect(read(`${"> ".repeat(50_000)}deep`)).toContain("deep");
});

test("Markdown loses no word", () => {
  const pieces = [
    " Q ",
    " Q ",
    "\n",
    "\n",
    "  ",
    "*",
    "**",
    "_",
    "`",
    "~~",
    "\n```\n",
    "[",
    "]",
    "(",
    ")",
    "!",
    "\\",
    "# ",
    "> ",
    "- ",
    "1. ",
    "|",
    "---",
    "\t",
  ];
  // The rest of a fence's first line is about the code, and is not shown.
  holds(pieces, (text) => /(```|~~~).*Q/.test(text) || read(text).split("Q").length === text.split("Q").length);
});

test("a diff", () => {
  const patch = `diff --git "a/caf\\303\\251" "b/caf\\303\\251"
index 12..34 100644
--- "a/caf\\303\\251"
+++ "b/caf\\303\\251"
@@ -7,2 +7,2 @@ def f():
--- looks like a header
+++ and so does this

\\ No newline at end of file
diff --git a/a b/b
rename from a
--- /dev/null
+++ b/b
@@ -0,0 +1 @@
+new
+beyond the hunk
`;
  expect(
    parseDiff(linesOf(patch)).map((f) => [f.oldPath, f.path, ...f.lines.map((l) => `${l.kind} ${l.before ?? ""},${l.after ?? ""}`)]),
  ).toEqual([
    ["café", "café", "note ,", "removed 7,", "added ,7", "same 8,8", "note ,"],
    ["", "b", "note ,", "note ,", "added ,1", "note ,"],
  ]);
});

test("a diff hides no line but its headers", () => {
  const pieces = [
    "+Q\n",
    "-Q\n",
    " Q\n",
    "Q\n",
    "\n",
    "@@ -1,2 +1,2 @@\n",
    "@@ -0,0 +1 @@\n",
    "--- a/f\n",
    "+++ b/f\n",
    'diff --git a/f "b/\\\n',
    "index 1..2\n",
  ];
  holds(pieces, (text) => JSON.stringify(parseDiff(linesOf(text))).split("Q").length === text.split("Q").length);
});

test("highlighting", () => {
  const kinds = (name: string, ...lines: string[]) =>
    tokenize(lines, languageOf(name))
      .flatMap((tokens, i) => tokens.filter((t) => t.kind !== "word").map((t) => `${t.kind}:${lines[i]?.slice(t.start, t.end)}`))
      .join(" ");
  expect(kinds("a/b.py", 'def f(): r"""#', "", '""" # "x"')).toBe('keyword:def call:f string:r"""# string:""" comment:# "x"');
  expect(kinds("rust", "fn f<'a>(c: &'a Char) { '\"' /* x")).toBe("keyword:fn type:Char string:'\"' comment:/* x");
  expect(kinds("x.ts", 'x = /"/; 1.5 // y')).toBe('string:/"/ number:1.5 comment:// y');
  expect(kinds("notes.txt", "if (x)")).toBe("");
});

test("tokens lie within their line, in order", () => {
  const pieces = ["if", "é😀", " ", "\n", '"', "'", '"""', "`", "\\", "/", "/*", "*/", "#", "=", "1", "<!--", "r#"];
  for (const name of ["py", "go", "ts", "java", "rs", "php", "sql", "html"]) {
    holds(pieces, (text) => {
      const lines = linesOf(text);
      return tokenize(lines, languageOf(name)).every((tokens, n) =>
        tokens.every((t, i) => (tokens[i - 1]?.end ?? 0) <= t.start && t.start < t.end && t.end <= (lines[n]?.length ?? 0)),
      );
    });
  }
});

test("a query's words are found within names", () => {
  const line = "the get_session_expiry(HTTPSessions, obsession)";
  expect(marksIn(line, termsOf("where the session expires")).map((mark) => line.slice(mark.start, mark.end))).toEqual([
    "session_expiry",
    "Sessions",
  ]);
});

test("every name has an address that leads back to it", () => {
  holds(["a", "-", "/", "/-/", "%", "%2F", "#", "?", " ", "é", "\\", "<b>", "+"], (text) => {
    const name = `a${text}a`;
    const place = { repo: name, path: name, referencesTo: name, startLine: 3, endLine: 9 };
    const found = placeOf(new URL(codeLink(place), "http://localhost"));
    return Object.entries(place).every(([key, value]) => found[key as keyof typeof place] === value);
  });
  expect(["/runs", "#L1", "https://example.com"].filter(isSafeLink)).toHaveLength(3);
  expect(["javascript:1", " javascript:1", "data:,1", "//example.com", "/\\example.com", "/\t/example.com"].filter(isSafeLink)).toEqual([]);
});

test("a layout takes each edge one column at a time, cycles too", () => {
  holds([..."abcdefg"], (text) => {
    const edges = (text.match(/../g) ?? []).flatMap(([from = "", to = ""]) => (from === to ? [] : [[from, to] as const]));
    return layOut(edges).routes.every(
      (route, i) =>
        route[0]?.name === edges[i]?.[0] &&
        route.at(-1)?.name === edges[i]?.[1] &&
        route.slice(1).every((slot, j) => Math.abs(slot.column - (route[j]?.column ?? 0)) === 1),
    );
  });
  const { columns } = layOut([
    ["a", "x"],
    ["b", "y"],
    ["a", "z"],
    ["z", "w"],
    ["a", "w"],
  ]);
  expect(columns.map((column) => column.map((slot) => slot.name ?? "|").join("")).join(" ")).toMatch(/^ab [xz|]{3}y w$/);
});
