// What every page has: the sections, the theme and the visitor.

import { showShortcuts } from "./keys";
import { go, sectionOf } from "./router";
import { session, signOut } from "./session";
import { removeAll } from "./storage";
import { askDialog } from "./ui/dialog";
import { Check } from "./ui/forms";
import { Icon } from "./ui/icons";

function setTheme(theme: string | null): void {
  if (theme) document.documentElement.dataset.theme = theme;
  else delete document.documentElement.dataset.theme;
}

export function restoreTheme(): void {
  try {
    setTheme(localStorage.getItem("theme"));
  } catch {
    // A browser that stores nothing follows the system.
  }
}

/** Going back to the system's theme means following the system again. */
function switchTheme(): void {
  const theme = document.documentElement.dataset.theme ? "" : matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  setTheme(theme);
  localStorage.setItem("theme", theme);
}

function askToSignOut(): void {
  askDialog(
    "Sign out",
    "Sign out",
    async (fields) => {
      if (fields.forget) await removeAll();
      await signOut();
    },
    <p>You are signed in as {session.subject}.</p>,
    <Check name="forget" label="Also delete the chats and the draft that this browser keeps for me" />,
  );
}

export function Header({ main }: { main: HTMLElement }): HTMLElement {
  const sections = [
    ["search", "Search", "s"],
    ["repos", "Repositories", "p"],
    ["graph", "Graph", "g"],
    ["runs", "Runs", "r"],
    ["chat", "Chat", "c"],
    ...(session.admin ? [["admin", "Access", "a"]] : []),
  ];
  const links = sections.map(([section, label, key]) => (
    <a href={`/${section}`} data-section={section} data-key={`g ${key}`}>
      {label}
    </a>
  ));
  addEventListener("fathom:shown", () => {
    const section = sectionOf(location.pathname).replace("code", "repos");
    for (const link of links) link.ariaCurrent = link.dataset.section === section ? "page" : null;
  });
  return (
    <header>
      <button type="button" class="skip" onclick={() => main.focus()}>
        Skip to the content
      </button>
      <a class="brand" href="/">
        <img src="/assets/icon.svg" alt="" width="22" height="22" />
        Fathom
      </a>
      <nav aria-label="Sections">{links}</nav>
      <div class="tools">
        <button type="button" hidden data-key="/" aria-label="Search" onclick={() => go("/search")} />
        <a class="button primary" href="/new" data-key="g n">
          New ticket
        </a>
        <button type="button" class="icon wide-only" data-key="?" aria-label="Shortcuts" title="Shortcuts (?)" onclick={showShortcuts}>
          <Icon name="keyboard" />
        </button>
        <button type="button" class="icon" aria-label="Switch between light and dark" title="Light or dark" onclick={switchTheme}>
          <Icon name="theme" />
        </button>
        {session.standing.guarded && (
          <button
            type="button"
            class="icon"
            aria-label={`Sign out ${session.subject}`}
            title={`Sign out ${session.subject}`}
            onclick={askToSignOut}
          >
            <Icon name="person" />
          </button>
        )}
      </div>
    </header>
  );
}
