// Shows the view that the address names.

import { fill } from "./dom";

export interface View {
  node: HTMLElement;
  /** Goes to another address of the same section in place, and reports whether it could. */
  move?(to: URL): boolean;
}

/** Makes a view. The signal says when it has been left. */
export type Page = (at: URL, signal: AbortSignal) => View;

let pages: Map<string, Page>;
let unknown: Page;
let main: HTMLElement;
let shown: { section: string; view: View; leave: AbortController } | undefined;

export function sectionOf(path: string): string {
  return path.split("/")[1] || "search";
}

export function setTitle(...parts: string[]): void {
  document.title = [...parts.filter(Boolean), "Fathom"].join(" · ");
}

function show(fresh: boolean): void {
  const at = new URL(location.href);
  const section = sectionOf(at.pathname);
  if (shown?.section === section && shown.view.move?.(at)) return;
  shown?.leave.abort();
  const leave = new AbortController();
  shown = { section, leave, view: (pages.get(section) ?? unknown)(at, leave.signal) };
  fill(main, shown.view.node);
  if (fresh) scrollTo(0, 0);
  (main.querySelector<HTMLElement>("[data-first]") ?? main).focus({ preventScroll: true });
  dispatchEvent(new Event("fathom:shown"));
}

export function go(address: string, how: "push" | "replace" = "push"): void {
  const same = new URL(address, location.href).href === location.href;
  history[how === "push" && !same ? "pushState" : "replaceState"](null, "", address);
  show(true);
}

/** Makes the view anew, as after a change to what it shows. */
export function redraw(): void {
  if (shown) shown.view.move = undefined;
  show(false);
}

function follow(event: MouseEvent): void {
  const link = (event.target as Element).closest<HTMLAnchorElement>("a[href]");
  const plain = event.button === 0 && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || event.defaultPrevented);
  if (link && plain && link.origin === location.origin && !link.target && !link.download && pages.has(sectionOf(link.pathname))) {
    event.preventDefault();
    go(link.href);
  }
}

export function route(into: HTMLElement, sections: Record<string, Page>, otherwise: Page): void {
  [main, pages, unknown] = [into, new Map(Object.entries(sections)), otherwise];
  addEventListener("click", follow);
  addEventListener("popstate", () => show(false));
  show(false);
}

/** Gives a signal for each new piece of work, and ends the one before it. All end with the view. */
export function latest(view: AbortSignal): () => AbortSignal {
  let current = new AbortController();
  view.addEventListener("abort", () => current.abort());
  return () => {
    current.abort();
    current = new AbortController();
    return view.aborted ? view : current.signal;
  };
}

/** Resolves after a time, unless the signal comes first. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => setTimeout(() => signal.aborted || resolve(), milliseconds));
}
