import { call, randomID } from "../../api";
import { type Child, fill } from "../../dom";
import { runLink } from "../../links";
import { go, latest, setTitle, type View } from "../../router";
import { read, remove, write } from "../../storage";
import { askDialog } from "../../ui/dialog";
import { debounced, type Fields, Form, fieldsOf } from "../../ui/forms";
import { Section } from "../../ui/parts";
import { onlyRepo } from "../../ui/repo-picker";
import { load, Notices } from "../../ui/states";
import { type Draft, emptyDraft, requestOf, ticketOf, withTicket } from "./draft";
import { ticketFields } from "./form";
import { findSuspects } from "./suspects";

/** The git URL that "#12" is about. */
async function remoteOf(repo: string | undefined, signal: AbortSignal): Promise<string> {
  const source = repo ? ((await call("Catalog.GetRepository", { name: repo }, signal)).repository?.source ?? "") : "";
  return source.startsWith("/") ? "" : source;
}

function editor(first: Draft, suspects: HTMLElement, signal: AbortSignal): Child {
  const [holder, imported] = [<div />, <div />];
  const [nextForm, nextSearch] = [latest(signal), latest(signal)];
  let draft = first;
  // The same ticket sent twice, as after a lost answer, is one run.
  let idempotencyKey = randomID();
  let searched = "";

  const repoField = () => holder.querySelector("[name=repo]") as HTMLInputElement;
  const pick = (repo: string) => {
    repoField().value = repo;
    repoField().focus();
    changed();
    locate.now();
  };
  const locate = debounced(250, signal, () => {
    // Half a name is no repository.
    if (
      document.activeElement === repoField() &&
      repoField().value &&
      !holder.querySelector(`option[value="${CSS.escape(repoField().value)}"]`) &&
      searched
    )
      return;
    const [repo, ticket] = [repoField().value.trim(), { ...ticketOf(draft), images: [] }];
    const asked = JSON.stringify([repo, ticket]);
    if (asked === searched) return;
    searched = asked;
    const current = nextSearch();
    void load(suspects, "Looking for suspects", current, () => findSuspects(repo, ticket, pick, current));
  });
  const changed = () => {
    draft.fields = fieldsOf(holder.firstElementChild as HTMLElement);
    idempotencyKey = randomID();
    void write("draft", "ticket", draft);
    locate.soon();
  };
  const solve = async () => {
    if (!draft.fields.title?.trim() && !draft.fields.description?.trim()) throw new Error("Give the ticket a title or a description");
    const { run } = await call("Agent.Solve", { ...requestOf(draft), idempotencyKey });
    await remove("draft", "ticket").catch(() => {}); // A browser that cannot remove it has not kept it.
    if (!signal.aborted) go(runLink(run?.id ?? ""));
  };
  const clear = () =>
    askDialog(
      "Clear the ticket",
      "Clear",
      async () => replace({ ...emptyDraft(), fields: { repo: repoField().value } }),
      <p>Its text and screenshots are dropped.</p>,
    );
  const show = () => {
    const beside = (
      <button type="button" onclick={clear}>
        Clear
      </button>
    );
    const form = (
      <Form label="Start the run" submit={solve} beside={beside}>
        {ticketFields(draft, changed, nextForm())}
      </Form>
    );
    form.addEventListener("input", changed);
    form.addEventListener("focusout", locate.soon);
    fill(holder, form);
    draft.fields = fieldsOf(form);
    locate.now();
  };
  const replace = (next: Draft) => {
    draft = next;
    show();
    changed();
  };
  const take = async ({ reference = "" }: Fields) => {
    const { ticket, notices } = await call(
      "Agent.ImportTicket",
      { reference: reference.trim(), remote: await remoteOf(draft.fields.repo?.trim(), signal) },
      signal,
    );
    fill(imported, <Notices notices={notices} />);
    // A key of no tracker comes back as mere text, with a notice, and must not replace what was written.
    if (!ticket?.url) return;
    if (draft.fields.description?.trim() && draft.fields.url !== ticket.url) {
      askDialog(
        "Replace the ticket",
        "Replace",
        async () => replace(withTicket(draft, ticket)),
        <p>The imported title and description take the place of those that you wrote.</p>,
      );
    } else {
      replace(withTicket(draft, ticket));
    }
  };
  show();
  return [
    <Form class="row filters" label="Import" submit={take} quiet>
      <input
        name="reference"
        class="grow"
        required
        aria-label="Ticket to import"
        placeholder="Import: an issue's URL, owner/repo#12 or PROJ-12"
        autocomplete="off"
        spellcheck="false"
      />
    </Form>,
    imported,
    holder,
  ];
}

export function newTicket(at: URL, signal: AbortSignal): View {
  const [writing, suspects] = [<div class="stack" />, <div class="stack" aria-live="polite" />];
  void load(writing, "Opening the draft", signal, async () => {
    const draft = (await read<Draft>("draft", "ticket")) ?? emptyDraft();
    draft.fields.repo = at.searchParams.get("repo") || draft.fields.repo || (await onlyRepo(signal));
    return editor(draft, suspects, signal);
  }).then(() => {
    const repo = writing.querySelector<HTMLInputElement>("[name=repo]");
    (repo?.value ? writing.querySelector<HTMLElement>("[name=title]") : repo)?.focus();
  });
  setTitle("New ticket");
  return {
    node: (
      <div class="page wide stack">
        <h1>New ticket</h1>
        <div class="split">
          {writing}
          <aside class="sticky" aria-label="Suspects">
            <Section title="Suspect code">{suspects}</Section>
          </aside>
        </div>
      </div>
    ),
  };
}
