import type { CatalogListing } from "#api";
import { call, randomID } from "../api";
import { fill } from "../dom";
import { latest } from "../router";
import { debounced } from "./forms";

interface Props {
  signal: AbortSignal;
  value?: string;
  label?: string;
  placeholder?: string;
  required?: boolean;
  listing?: CatalogListing;
}

/** A field called "repo" that suggests names. It asks the server, since there may be very many. */
export function RepoPicker({ signal, label, listing, ...attributes }: Props): HTMLElement {
  const list = <datalist id={randomID()} />;
  const next = latest(signal);
  const suggest = debounced(100, signal, async () => {
    // Without suggestions a name can still be typed, and its use reports the failure.
    const reply = await call("Catalog.ListRepositories", { query: input.value.trim(), pageSize: 20, listing }, next()).catch(
      () => undefined,
    );
    if (reply) fill(list, ...reply.repositories.map((repo) => <option value={repo.name} />));
  });
  const input = (
    <input
      {...attributes}
      name="repo"
      aria-label={label}
      list={list.id}
      maxlength="255"
      autocomplete="off"
      spellcheck="false"
      onfocus={suggest.now}
      oninput={suggest.soon}
    />
  ) as HTMLInputElement;
  return (
    <span class="picker">
      {input}
      {list}
    </span>
  );
}

/** The name of the caller's only repository, which no form needs to ask for. */
export async function onlyRepo(signal: AbortSignal): Promise<string> {
  const { repositories } = await call("Catalog.ListRepositories", { pageSize: 2 }, signal);
  return repositories.length === 1 ? (repositories[0]?.name ?? "") : "";
}
