import type { CatalogListFilesResponse } from "#api";
import { call } from "../../api";
import type { Child } from "../../dom";
import { codeLink, scopeOf, unescapePath } from "../../links";
import { baseName, size } from "../../text/format";
import { Icon } from "../../ui/icons";
import { Markdown } from "../../ui/markdown";
import { Empty, Later, More } from "../../ui/states";
import type { Reading } from "./page";

/** A Markdown file, whose relative links lead to the files beside it. */
export function Document({ reading, path, text }: { reading: Reading; path: string; text: string }): HTMLElement {
  const resolve = (address: string) => {
    if (/^([a-z][\w+.-]*:|#|[/\\]{2})/i.test(address)) return undefined;
    const { pathname } = new URL(address, `file:///${path.split("/").map(encodeURIComponent).join("/")}`);
    return codeLink({ ...reading.linked, path: unescapePath(pathname.slice(1)) });
  };
  return <Markdown text={text} resolve={resolve} />;
}

function rows(reading: Reading, { folders, entries }: CatalogListFilesResponse): Child {
  const entry = (path: string, icon: "file" | "folder", ...about: string[]) => (
    <li>
      <a href={codeLink({ ...reading.linked, path })} data-item>
        <Icon name={icon} /> {baseName(path)}
      </a>
      <span class="muted small end">{about.filter(Boolean).join(" · ")}</span>
    </li>
  );
  return [
    folders.map((path) => entry(path, "folder")),
    entries.map((e) => entry(e.path, "file", e.skipReason && `not searched: ${e.skipReason}`, size(Number(e.size)))),
  ];
}

export function Folder({
  reading,
  path,
  listing,
  signal,
}: {
  reading: Reading;
  path: string;
  listing: CatalogListFilesResponse;
  signal: AbortSignal;
}): HTMLElement {
  const scope = scopeOf(reading.pinned);
  const list = <ul class="card rows">{rows(reading, listing)}</ul>;
  const next = async (pageToken: string): Promise<[Child, string]> => {
    const reply = await call("Catalog.ListFiles", { scope, path, shallow: true, pageToken }, signal);
    return [rows(reading, reply), reply.nextPageToken];
  };
  const readme = listing.entries.find((e) => /^readme\.(md|markdown)$/i.test(baseName(e.path)) && !e.skipReason)?.path;
  const introduce = async (file: string) => {
    const { text } = await call("Catalog.ReadFile", { scope, path: file }, signal);
    return <Document reading={reading} path={file} text={text} />;
  };
  return (
    <div class="pane" tabindex="-1">
      <div class="page stack loose">
        {list.firstChild ? list : <Empty title="This repository has no files">Commit some, and refresh it under Repositories.</Empty>}
        <More list={list} token={listing.nextPageToken} next={next} />
        {readme && <Later what="Reading the README" signal={signal} make={() => introduce(readme)} />}
      </div>
    </div>
  );
}
