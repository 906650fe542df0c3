import { call } from "../../api";
import { step } from "../../keys";
import { codeLink, scopeOf } from "../../links";
import { latest } from "../../router";
import { baseName } from "../../text/format";
import { openDialog } from "../../ui/dialog";
import { debounced } from "../../ui/forms";
import { PathName } from "../../ui/hits";
import { load } from "../../ui/states";
import type { Reading } from "./page";

const [asked, shown] = [500, 30];

/** A glob for the paths that hold a text, in any case. */
function globOf(text: string): string {
  const either = (c: string) => (/[a-z]/i.test(c) ? `[${c.toLowerCase()}${c.toUpperCase()}]` : /[*?[\]{}\\]/.test(c) ? `\\${c}` : c);
  return `**/*${[...text].map(either).join("")}*`;
}

/** Asks for a part of a file's path, and goes there. */
export function openFinder(reading: Reading, signal: AbortSignal): void {
  const list = <div class="found" />;
  const next = latest(signal);
  let done = Promise.resolve();
  const find = debounced(80, signal, () => {
    const [text, current] = [input.value.trim(), next()];
    done = load(list, "Looking", current, async () => {
      if (!text) return undefined;
      const { entries } = await call("Catalog.ListFiles", { scope: scopeOf(reading.pinned), path: globOf(text), pageSize: asked }, current);
      const rank = (path: string) => path.length + (baseName(path).toLowerCase().includes(baseName(text).toLowerCase()) ? 0 : 1000);
      const paths = entries.map((e) => e.path).sort((a, b) => rank(a) - rank(b));
      return [
        paths.slice(0, shown).map((path) => (
          <a href={codeLink({ ...reading.linked, path })} data-item>
            <PathName path={path} />
          </a>
        )),
        paths.length > shown && <p class="muted small">There are more. Type more of the path.</p>,
        paths.length === 0 && <p class="muted">No path holds that. Try a shorter part.</p>,
      ];
    });
  });
  const press = async (event: KeyboardEvent) => {
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      step(event.key === "ArrowDown" ? 1 : -1, list);
    } else if (event.key === "Enter" && event.target === input) {
      find.now();
      await done;
      list.querySelector("a")?.click();
    }
  };
  const input = (
    <input aria-label="Part of a path" placeholder="Part of a path" autocomplete="off" spellcheck="false" oninput={find.soon} />
  ) as HTMLInputElement;
  openDialog("Go to file", input, list).addEventListener("keydown", press);
}
