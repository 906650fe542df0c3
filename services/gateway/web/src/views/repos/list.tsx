import type { CatalogRepository } from "#api";
import { call } from "../../api";
import type { Child } from "../../dom";
import { codeLink, repoLink, withQuery } from "../../links";
import { latest, setTitle } from "../../router";
import { session } from "../../session";
import { count } from "../../text/format";
import { askDialog } from "../../ui/dialog";
import { Check, debounced, Field } from "../../ui/forms";
import { Revision, Tag, When } from "../../ui/parts";
import { Empty, load, More } from "../../ui/states";
import { ended, jobs, startIndexing } from "./indexing";

export function NoRepositories(): HTMLElement {
  if (!session.admin)
    return <Empty title="There is no repository that you may read">Ask an administrator for a grant. You are {session.subject}.</Empty>;
  return (
    <Empty title="Nothing is indexed yet">
      <a href="/repos?add">Add a repository</a> by its git URL or its path, or a whole organisation with <code>fathom fleet add</code>.
    </Empty>
  );
}

export function tagsOf(repo: CatalogRepository): Child {
  return [
    repo.lastError ? <Tag tone="bad">last indexing failed</Tag> : repo.refs.length === 0 && <Tag tone="warn">not indexed yet</Tag>,
    repo.documentation && <Tag>documentation</Tag>,
    repo.fleet && <Tag>fleet {repo.fleet}</Tag>,
    repo.archived && <Tag>archived</Tag>,
  ];
}

function entry(repo: CatalogRepository): HTMLElement {
  const [snapshot] = repo.refs;
  return (
    <li>
      <span class="stack snug grow">
        <a href={repoLink(repo.name)} data-item>
          <b>{repo.name}</b>
        </a>
        {snapshot && (
          <span class="muted small">
            {snapshot.ref} <Revision of={snapshot} /> · indexed <When time={snapshot.indexTime} /> · {count(snapshot.fileCount, "file")}
            {snapshot.skippedCount > 0 && `, ${snapshot.skippedCount.toLocaleString("en")} skipped`}
          </span>
        )}
      </span>
      <span class="row">
        {tagsOf(repo)}
        {snapshot && (
          <a href={codeLink({ repo: repo.name })} aria-label={`Files of ${repo.name}`}>
            Files
          </a>
        )}
      </span>
    </li>
  );
}

function askToAdd(): void {
  askDialog(
    "Add a repository",
    "Add and index",
    ({ source = "", name, ref, subdir, docs }) =>
      startIndexing({ source: source.trim(), name, ref, subdir, documentation: docs ? { shared: true } : undefined }),
    <Field label="Git URL or path" hint="A path is an absolute one on the server's machine.">
      <input name="source" required autocomplete="off" spellcheck="false" placeholder="https://git.example.com/acme/shop.git" />
    </Field>,
    <div class="columns">
      <Field label="Name">
        <input name="name" autocomplete="off" spellcheck="false" placeholder="From the source" />
      </Field>
      <Field label="Branch, tag or commit">
        <input name="ref" autocomplete="off" spellcheck="false" placeholder="The default" />
      </Field>
      <Field label="Only this folder">
        <input name="subdir" autocomplete="off" spellcheck="false" placeholder="All" />
      </Field>
    </div>,
    <Check name="docs" label="It is documentation, to be searched beside every repository" />,
  );
}

export function listPage(at: URL, signal: AbortSignal): HTMLElement {
  const output = <div />;
  const next = latest(signal);
  const show = debounced(120, signal, () => {
    const [query, current] = [filter.value.trim(), next()];
    const page = async (pageToken: string): Promise<[HTMLElement[], string]> => {
      const reply = await call("Catalog.ListRepositories", { query, pageToken, listing: "LISTING_EVERYTHING" }, current);
      return [reply.repositories.map(entry), reply.nextPageToken];
    };
    history.replaceState(null, "", withQuery("/repos", { q: query }));
    void load(output, "Listing the repositories", current, async () => {
      const [entries, token] = await page("");
      const list = <ul class="card rows">{entries}</ul>;
      if (entries.length > 0) return [list, <More list={list} token={token} next={page} />];
      return query ? <Empty title="No name holds that">Try a shorter part of it.</Empty> : <NoRepositories />;
    });
  });
  const filter = (
    <input
      type="search"
      value={at.searchParams.get("q")}
      aria-label="Filter by name"
      placeholder="Filter by name"
      data-key="/"
      oninput={show.soon}
    />
  ) as HTMLInputElement;
  ended.addEventListener("ended", show.now, { signal });
  show.now();
  if (at.searchParams.has("add") && session.admin) queueMicrotask(askToAdd);
  setTitle("Repositories");
  return (
    <div class="page stack">
      <div class="row filters">
        <h1 class="grow">Repositories</h1>
        {filter}
        {session.admin && (
          <button type="button" data-key="a" onclick={askToAdd}>
            Add a repository
          </button>
        )}
      </div>
      {jobs}
      {output}
    </div>
  );
}
