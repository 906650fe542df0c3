// Shortcuts. An element declares its own with data-key, such as "t" or "g r"; j and k step through those with data-item.

import { openDialog } from "./ui/dialog";

const general = [
  ["j", "Next in a list"],
  ["k", "Previous in a list"],
  ["Ctrl Enter", "Send a form"],
  ["Esc", "Leave a field, or close a panel"],
];

function declared(): HTMLElement[] {
  // The view's own come first.
  return [
    ...document.querySelectorAll<HTMLElement>("main [data-key]:not(:disabled)"),
    ...document.querySelectorAll<HTMLElement>("header [data-key]"),
  ];
}

export function showShortcuts(): void {
  const rows = new Map<string, string>();
  for (const { dataset, textContent, ariaLabel } of declared()) {
    if (dataset.key && dataset.key !== "Escape" && !rows.has(dataset.key)) rows.set(dataset.key, ariaLabel ?? textContent);
  }
  openDialog(
    "Shortcuts",
    <dl class="shortcuts">
      {[...rows, ...general].map(([keys = "", job]) => [
        <dt>
          {keys.split(" ").map((key) => (
            <kbd>{key}</kbd>
          ))}
        </dt>,
        <dd>{job}</dd>,
      ])}
    </dl>,
  );
}

/** Moves the focus to the next or the previous item. */
export function step(by: 1 | -1, within: ParentNode = document): void {
  const items = [...within.querySelectorAll<HTMLElement>("[data-item]")].filter((item) => item.checkVisibility());
  const here = document.activeElement;
  const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const next = (by > 0 ? items : items.reverse()).find((item) => here && here.compareDocumentPosition(item) & side);
  next?.focus({ preventScroll: true });
  (next?.closest("article") ?? next)?.scrollIntoView({ block: "nearest" });
}

function inField(event: KeyboardEvent, field: HTMLInputElement): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    field.form?.requestSubmit();
  } else if (event.key === "Escape" && !field.closest("dialog")) {
    event.preventDefault();
    field.blur();
  }
}

export function listenForKeys(): void {
  let before = "";
  addEventListener("keydown", (event) => {
    const target = event.target as HTMLInputElement;
    if (event.defaultPrevented || event.isComposing || event.key === "Shift") return;
    if (target.matches("input, textarea, select")) return inField(event, target);
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const keys = before === "g" ? `g ${event.key}` : event.key;
    const arrow = target.matches("[data-item]") ? keys : "";
    const element = declared().find((each) => each.dataset.key === keys);
    before = keys;
    if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
      element.focus();
      element.select();
    } else if (element) {
      element.click();
    } else if (keys === "j" || arrow === "ArrowDown") {
      step(1);
    } else if (keys === "k" || arrow === "ArrowUp") {
      step(-1);
    } else {
      return;
    }
    event.preventDefault();
  });
}
