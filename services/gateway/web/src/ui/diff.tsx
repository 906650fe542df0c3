import { codeLink, type Place } from "../links";
import { type DiffFile, parseDiff } from "../text/diff";
import { linesOf } from "../text/format";
import { languageOf } from "../text/languages";
import { tokenize } from "../text/tokens";
import { paint, visible } from "./source";
import { Fold } from "./states";

/** A file with more lines, or one after so many files, starts folded. */
const [openLines, openFiles] = [600, 20];

function Lines({ file }: { file: DiffFile }): HTMLElement {
  const signs = { added: "+", removed: "−", same: " ", note: "" };
  return (
    <div class="source diff" tabindex="0">
      <div>
        {file.lines.map(({ kind, text, before, after }) => (
          <div class={kind}>
            <span class="gutter" data-before={before} data-after={after} />
            <span class="sign">{signs[kind]}</span>
            {/* A hunk may start inside a comment or a string, so each line stands alone. */}
            <span>{kind === "note" ? visible(text) : paint(text, tokenize([text], languageOf(file.path))[0])}</span>
          </div>
        ))}
      </div>
    </div>
  );
}

/** Shows a patch, with links into the snapshot that it applies to. */
export function Diff({ patch, base }: { patch: string; base: Place }): HTMLElement {
  const show = (file: DiffFile, i: number) => {
    const lines = (kind: string) => file.lines.filter((line) => line.kind === kind);
    const startLine = file.lines.find((line) => line.before)?.before;
    return (
      <article class="card">
        <div class="head">
          <span class="path">
            {file.oldPath ? <a href={codeLink({ ...base, path: file.oldPath, startLine })}>{file.oldPath}</a> : `${file.path} (new)`}
          </span>
          {file.oldPath && file.oldPath !== file.path && <span class="path">→ {file.path}</span>}
          <span class="end">
            <span class="plus">+{lines("added").length}</span> <span class="minus">−{lines("removed").length}</span>
          </span>
        </div>
        {file.lines.length <= openLines && i < openFiles ? (
          <Lines file={file} />
        ) : (
          <Fold summary="Show the changes" make={() => <Lines file={file} />} />
        )}
      </article>
    );
  };
  return <div class="stack">{parseDiff(linesOf(patch)).map(show)}</div>;
}
