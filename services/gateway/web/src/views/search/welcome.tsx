import { call } from "../../api";
import type { Child } from "../../dom";
import { codeLink } from "../../links";
import { count } from "../../text/format";
import { Revision, Section, When } from "../../ui/parts";
import { NoRepositories } from "../repos/list";

/** What the search page shows before there is a query. */
export async function welcome(signal: AbortSignal): Promise<Child> {
  const { repositories, nextPageToken } = await call("Catalog.ListRepositories", { pageSize: 12 }, signal);
  if (repositories.length === 0) return <NoRepositories />;
  return (
    <div class="stack loose">
      <p class="muted">
        Type a name or say what the code does. <kbd>↓</kbd> goes to the results; <kbd>Esc</kbd> and then <kbd>?</kbd> lists the shortcuts.
      </p>
      <Section title="Browse">
        <div class="tiles">
          {repositories.map(({ name, refs: [snapshot] }) => (
            <a class="card tile" href={codeLink({ repo: name })} data-item>
              <b>{name}</b>
              <span class="muted small">
                {snapshot
                  ? [count(snapshot.fileCount, "file"), " · ", <Revision of={snapshot} />, " · ", <When time={snapshot.indexTime} />]
                  : "Not indexed yet"}
              </span>
            </a>
          ))}
        </div>
        {nextPageToken && <a href="/repos">All repositories</a>}
      </Section>
    </div>
  );
}
