// A repository's tree beside one of its files or folders.

import type { CatalogSnapshot } from "#api";
import { call } from "../../api";
import { type Child, fill } from "../../dom";
import { because } from "../../failure";
import { codeLink, type Place, placeOf, repoLink, scopeOf, withQuery } from "../../links";
import { go, latest, setTitle, type View } from "../../router";
import { baseName } from "../../text/format";
import { Revision, When } from "../../ui/parts";
import { load, Notices } from "../../ui/states";
import { type FileView, openFile } from "./file";
import { openFinder } from "./finder";
import { Folder } from "./folder";
import { Tree } from "./tree";

/** One snapshot that is being read. Links keep to `linked`, which may follow a ref; calls keep to `pinned`. */
export interface Reading {
  linked: Place;
  pinned: Place;
  snapshot: CatalogSnapshot;
}

function Crumbs({ place, path }: { place: Place; path: string }): HTMLElement {
  const parts = path ? path.split("/") : [];
  return (
    <h1 class="crumbs">
      <a href={codeLink(place)}>{place.repo}</a>
      {parts.map((part, i) => [
        <span class="muted">/</span>,
        i === parts.length - 1 ? <span>{part}</span> : <a href={codeLink({ ...place, path: parts.slice(0, i + 1).join("/") })}>{part}</a>,
      ])}
    </h1>
  );
}

/** A link outlives its snapshot, and then shows the newest. */
async function resolve(place: Place, signal: AbortSignal): Promise<[Reading, Child]> {
  const ask = (p: Place) => call("Catalog.Resolve", { scope: scopeOf(p) }, signal);
  let linked: Place = { repo: place.repo, snapshotId: place.snapshotId, ref: place.ref };
  let expired: Child;
  const reply = await ask(linked).catch((error) => {
    if (!because(error, "SNAPSHOT_EXPIRED")) throw error;
    linked = { repo: place.repo };
    expired = <p class="notices">The version that this link names is no longer kept. This is the newest, so lines may have moved.</p>;
    history.replaceState(null, "", codeLink({ ...place, snapshotId: undefined }));
    return ask(linked);
  });
  const snapshot = reply.snapshots[0] as CatalogSnapshot;
  return [{ linked, snapshot, pinned: { repo: snapshot.repo, snapshotId: snapshot.id } }, [expired, <Notices notices={reply.notices} />]];
}

function browse(reading: Reading, notes: Child, signal: AbortSignal): Required<View> {
  const { linked, snapshot } = reading;
  const tree = new Tree(reading, signal);
  const [crumbs, actions, content] = [<div />, <span class="inline" />, <div class="content" />];
  const next = latest(signal);
  let path: string | undefined;
  let file: FileView | undefined;

  const open = async (current: AbortSignal, wanted: string): Promise<Child> => {
    const listing = await call("Catalog.ListFiles", { scope: scopeOf(reading.pinned), path: wanted, shallow: true }, current);
    const [entry] = listing.entries;
    if (entry?.path !== wanted) return <Folder reading={reading} path={wanted} listing={listing} signal={current} />;
    file = await openFile(reading, entry, current);
    fill(actions, file.actions);
    return file.node;
  };
  const move = (to: URL): boolean => {
    const place = placeOf(to);
    if (place.repo !== linked.repo || place.snapshotId !== linked.snapshotId || place.ref !== linked.ref) return false;
    if (place.path === path) {
      file?.show(place);
      return true;
    }
    const [current, fromTree] = [next(), tree.node.contains(document.activeElement)];
    [path, file] = [place.path, undefined];
    setTitle(baseName(place.path), linked.repo);
    fill(crumbs, <Crumbs place={linked} path={place.path} />);
    fill(actions);
    node.classList.remove("tree-open");
    void load(content, "Reading", current, () => open(current, place.path)).then(() => {
      if (current.aborted) return;
      file?.show(placeOf(new URL(location.href)));
      if (!fromTree && !content.contains(document.activeElement) && !document.querySelector("dialog[open]"))
        content.querySelector<HTMLElement>(".pane")?.focus({ preventScroll: true });
      void tree.reveal(place.path);
    });
    return true;
  };
  const toTree = () => {
    node.classList.toggle("tree-open");
    tree.focus();
  };
  const pin = () => go(codeLink({ ...placeOf(new URL(location.href)), ...reading.pinned, ref: undefined }), "replace");
  const node = (
    <div class="code">
      <div class="bar">
        {crumbs}
        <a class="small muted" href={repoLink(linked.repo)}>
          {snapshot.ref !== "worktree" && `${snapshot.ref} `}
          <Revision of={snapshot} />{" "}
          <span class="wide-only">
            · indexed <When time={snapshot.indexTime} />
          </span>
        </a>
        <span class="row end">
          <button type="button" class="narrow-only" data-key="f" aria-label="Files" onclick={toTree}>
            Files
          </button>
          {actions}
          <button type="button" data-key="t" onclick={() => openFinder(reading, signal)}>
            Go to file
          </button>
          <a class="button" href={withQuery("/search", { repo: linked.repo })} data-key="/" aria-label="Search this repository">
            Search
          </a>
          <button type="button" hidden data-key="y" aria-label="Put this version into the address" onclick={pin} />
        </span>
      </div>
      <div class="notes">{notes}</div>
      <nav class="side" aria-label="Files">
        {tree.node}
      </nav>
      {content}
    </div>
  );
  move(new URL(location.href));
  return { node, move };
}

export function code(at: URL, signal: AbortSignal): View {
  const view: View = { node: <div class="whole" /> };
  const place = placeOf(at);
  setTitle(baseName(place.path), place.repo);
  void load(view.node, "Reading", signal, async () => {
    const { node, move } = browse(...(await resolve(place, signal)), signal);
    view.move = move;
    return node;
  });
  return view;
}
