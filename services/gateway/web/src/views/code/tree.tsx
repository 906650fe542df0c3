// The tree of files, which reads each folder when it is opened. Its keys are those of the ARIA tree pattern.

import type { CatalogListFilesResponse } from "#api";
import { call } from "../../api";
import { add, fill } from "../../dom";
import { codeLink, scopeOf } from "../../links";
import { baseName, folderOf } from "../../text/format";
import { Problem } from "../../ui/states";
import type { Reading } from "./page";

/** Of a larger folder the tree shows the first page, and the folder's own view the rest. */
const pageSize = 2000;

export class Tree {
  readonly node = (
    <div
      class="tree"
      role="tree"
      aria-label="Files"
      onkeydown={(event) => this.press(event)}
      onfocusin={(event) => this.rove(event.target as HTMLElement)}
    />
  );
  private readonly items = new Map<string, HTMLElement>();
  private readonly folders = new Map<string, Promise<void>>();
  private wanted = "";

  constructor(
    private readonly reading: Reading,
    private readonly signal: AbortSignal,
  ) {}

  private item(path: string, isFolder: boolean, skipped = ""): HTMLElement[] {
    const toggle = (event: MouseEvent) => {
      if (!isFolder || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      void this.expand(path, item.ariaExpanded !== "true");
    };
    const depth = path.split("/").length;
    const item = (
      <a
        role="treeitem"
        href={codeLink({ ...this.reading.linked, path })}
        class={skipped && "muted"}
        title={skipped ? `${path} is not searched: ${skipped}` : path}
        aria-expanded={isFolder && "false"}
        aria-level={depth}
        style={`--depth: ${depth}`}
        tabindex={this.items.size === 0 ? 0 : -1}
        data-path={path}
        onclick={toggle}
      >
        {baseName(path)}
      </a>
    );
    this.items.set(path, item);
    return isFolder ? [item, <div role="none" hidden />] : [item];
  }

  private children(path: string, { folders, entries, nextPageToken }: CatalogListFilesResponse): HTMLElement[] {
    const rest = (
      <a
        role="treeitem"
        class="muted"
        tabindex="-1"
        href={codeLink({ ...this.reading.linked, path })}
        style={`--depth: ${path.split("/").length + 1}`}
      >
        More files…
      </a>
    );
    return [
      ...folders.flatMap((folder) => this.item(folder, true)),
      ...entries.flatMap((e) => this.item(e.path, false, e.skipReason)),
      ...(nextPageToken ? [rest] : []),
    ];
  }

  private async expand(path: string, open = true): Promise<void> {
    const item = this.items.get(path);
    if (path && !item?.ariaExpanded) return;
    const group = (item?.nextElementSibling ?? this.node) as HTMLElement;
    item?.setAttribute("aria-expanded", String(open));
    group.hidden = !open;
    if (open && !this.folders.has(path)) {
      fill(group);
      const read = call("Catalog.ListFiles", { scope: scopeOf(this.reading.pinned), path, shallow: true, pageSize }, this.signal).then(
        (reply) => add(group, this.children(path, reply)),
        (error) => {
          this.folders.delete(path);
          fill(group, <Problem error={error} retry={() => this.expand(path)} />);
        },
      );
      this.folders.set(path, read);
    }
    await this.folders.get(path);
  }

  async reveal(path: string): Promise<void> {
    this.wanted = path;
    const parts = path ? path.split("/") : [];
    for (let depth = 0; depth <= parts.length; depth++) await this.expand(parts.slice(0, depth).join("/"));
    if (this.wanted !== path) return;
    this.node.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const item = this.items.get(path);
    if (!item) return;
    item.ariaCurrent = "page";
    this.rove(item);
    item.scrollIntoView({ block: "nearest" });
  }

  focus(): void {
    this.node.querySelector<HTMLElement>("[tabindex='0']")?.focus();
  }

  /** The tree is one stop of the Tab key. */
  private rove(to: HTMLElement): void {
    this.node.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
    to.tabIndex = 0;
  }

  private press(event: KeyboardEvent): void {
    const item = event.target as HTMLElement;
    const [path = "", expanded] = [item.dataset.path, item.ariaExpanded];
    const inSight = [...this.node.querySelectorAll<HTMLElement>("[role=treeitem]")].filter((each) => !each.closest("[hidden]"));
    const by = (steps: number) => inSight[inSight.indexOf(item) + steps]?.focus();
    const act = {
      ArrowDown: () => by(1),
      j: () => by(1),
      ArrowUp: () => by(-1),
      k: () => by(-1),
      ArrowRight: () => (expanded === "true" ? by(1) : this.expand(path)),
      ArrowLeft: () => (expanded === "true" ? this.expand(path, false) : this.items.get(folderOf(path))?.focus()),
      Home: () => inSight[0]?.focus(),
      End: () => inSight.at(-1)?.focus(),
    }[event.key];
    if (!act || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    void act();
  }
}
