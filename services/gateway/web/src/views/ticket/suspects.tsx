import type { AgentInvestigation, AgentTicket } from "#api";
import { call, type Sparse } from "../../api";
import type { Child } from "../../dom";
import { codeLink } from "../../links";
import { PathName } from "../../ui/hits";
import { Revision } from "../../ui/parts";
import { Notices } from "../../ui/states";

type Found = Pick<AgentInvestigation, "files" | "symbols" | "tests" | "docs" | "notices">;

/** The code that a ticket points to, with the reasons. */
export function Suspects({ found, named }: { found: Found; named?: boolean }): HTMLElement {
  const others = (title: string, places: { repo: string; path: string; snapshotId: string; startLine?: number; symbol?: string }[]) =>
    places.length > 0 && [
      <h3>{title}</h3>,
      places.slice(0, 4).map((place) => (
        <a class="small" href={codeLink(place)} title={place.symbol}>
          <PathName path={place.path} />
        </a>
      )),
    ];
  return (
    <div class="stack tight">
      <Notices notices={found.notices} />
      {found.files.length === 0 && <p class="muted">Nothing stands out yet. Add a name, an error message or a stack trace.</p>}
      <ol class="suspects">
        {found.files.slice(0, 6).map((file) => (
          <li>
            <a href={codeLink(file)} data-item>
              {named && `${file.repo} › `}
              <PathName path={file.path} />
            </a>
            <span class="row">
              {found.symbols
                .filter((symbol) => symbol.repo === file.repo && symbol.path === file.path)
                .slice(0, 3)
                .map((symbol) => (
                  <a class="symbol" href={codeLink(symbol)}>
                    {symbol.name}
                  </a>
                ))}
            </span>
            <span class="muted small">{file.reasons.slice(0, 3).join("; ")}</span>
          </li>
        ))}
      </ol>
      {others("Tests", found.tests)}
      {others("Docs", found.docs)}
    </div>
  );
}

/** Without a repository it looks in all, and offers the likeliest. It needs no model. */
export async function findSuspects(
  repo: string,
  ticket: Sparse<AgentTicket>,
  pick: (repo: string) => void,
  signal: AbortSignal,
): Promise<Child> {
  const text = [ticket.title, ticket.description].filter(Boolean).join("\n").trim();
  if (!text) return <p class="muted">Describe the problem, and the code that it points to appears here.</p>;
  if (repo) {
    const { investigation } = await call(
      "Agent.Investigate",
      { scope: { repos: [repo] }, ticket: { ...ticket, description: ticket.description || text, images: [] } },
      signal,
    );
    return (
      investigation && [
        <Suspects found={investigation} />,
        <p class="muted small">
          Read at <Revision of={investigation.snapshot} />.{" "}
          {investigation.testCommand
            ? ["Tests run with ", <code>{investigation.testCommand}</code>]
            : "No test command was found; give one under More."}
        </p>,
      ]
    );
  }
  const found = await call("Retrieval.Locate", { scope: { all: true }, ticket: text }, signal);
  return [
    <div class="row">
      {[...new Set(found.files.map((file) => file.repo))].slice(0, 3).map((name) => (
        <button type="button" onclick={() => pick(name)}>
          Use {name}
        </button>
      ))}
    </div>,
    <Suspects found={found} named />,
  ];
}
