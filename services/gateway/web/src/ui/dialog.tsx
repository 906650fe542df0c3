import type { Child } from "../dom";
import { type Fields, Form } from "./forms";
import { Icon } from "./icons";

export function openDialog(title: string, ...content: Child[]): HTMLDialogElement {
  // The button comes last, so that the focus starts in the content.
  const dialog = (
    <dialog
      aria-label={title}
      onclose={() => dialog.remove()}
      onclick={(event) => (event.target as Element).closest("a") && dialog.close()}
    >
      <h2>{title}</h2>
      {content}
      <button type="button" class="icon close" aria-label="Close" onclick={() => dialog.close()}>
        <Icon name="close" />
      </button>
    </dialog>
  ) as HTMLDialogElement;
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Opens a form, which closes once `submit` has succeeded. */
export function askDialog(title: string, label: string, submit: (fields: Fields) => Promise<unknown>, ...content: Child[]): void {
  const dialog = openDialog(
    title,
    <Form label={label} submit={(fields) => submit(fields).then(() => dialog.close())}>
      {content}
    </Form>,
  );
}
