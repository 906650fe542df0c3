import { because } from "../../failure";
import { withQuery } from "../../links";
import { go, setTitle, type View } from "../../router";
import { Check, type Fields, Form } from "../../ui/forms";
import { RepoPicker } from "../../ui/repo-picker";
import { load } from "../../ui/states";
import { neighbourhood } from "./neighbourhood";
import { repositories } from "./repositories";

export function graph(at: URL, signal: AbortSignal): View {
  const [repo = "", target = "", snapshotId, tests, libraries] = ["repo", "target", "at", "tests", "libraries"].map(
    (name) => at.searchParams.get(name) ?? undefined,
  );
  const asked = { repo, target, snapshotId, tests: Boolean(tests), libraries: Boolean(libraries) };
  const submit = async (fields: Fields) => go(withQuery("/graph", { ...fields, at: fields.repo === repo ? snapshotId : undefined }));
  const form = (
    <Form class="row filters" label="Show" submit={submit} quiet>
      <RepoPicker signal={signal} value={repo} label="Repository" placeholder="All repositories" />
      <input
        name="target"
        class="grow"
        value={target}
        aria-label="Symbol or file"
        placeholder="Name, Type.Name or a path"
        autocomplete="off"
        spellcheck="false"
        data-key="/"
      />
      {target && [
        <Check name="tests" label="Tests" checked={asked.tests} />,
        <Check name="libraries" label="Libraries" checked={asked.libraries} />,
      ]}
    </Form>
  ) as HTMLFormElement;
  form.addEventListener("change", ({ target: box }) => {
    if (!(box instanceof HTMLInputElement) || box.type !== "checkbox") return;
    form.requestSubmit();
    document.querySelector<HTMLElement>(`main [name=${box.name}]`)?.focus();
  });

  const picture = <div class="stack" />;
  const around = () =>
    neighbourhood(asked, signal).catch(async (error) => {
      if (!because(error, "SNAPSHOT_EXPIRED")) throw error;
      return [
        <p class="notices">The version that this link names is no longer kept. This is the newest.</p>,
        await neighbourhood({ ...asked, snapshotId: undefined }, signal),
      ];
    });
  void load(picture, "Following the graph", signal, target ? around : () => repositories(repo, signal));
  setTitle(target || repo, "Graph");
  return {
    node: (
      <div class="page wide stack">
        <h1>Graph</h1>
        {form}
        {picture}
      </div>
    ),
  };
}
