import { randomID } from "../api";
import { type Child, fill } from "../dom";
import { Problem } from "./states";

export type Fields = Record<string, string>;

export function fieldsOf(form: HTMLElement): Fields {
  return Object.fromEntries([...new FormData(form as HTMLFormElement)].map(([name, value]) => [name, String(value)]));
}

/** Labels the control that it holds. */
export function Field({ label, hint, children }: { label: string; hint?: Child; children: HTMLElement }): HTMLElement {
  const control = children.querySelector("input") ?? children;
  control.id = randomID();
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return (
    <div class="field">
      <label for={control.id}>{label}</label>
      {children}
      {hint && <small id={`${control.id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Check(props: { name: string; label: string; checked?: boolean }): HTMLElement {
  return (
    <label class="check">
      <input type="checkbox" name={props.name} checked={props.checked} /> {props.label}
    </label>
  );
}

export function Choice(props: { name: string; label?: string; value?: string; options: Record<string, string> }): HTMLElement {
  return (
    <select name={props.name} aria-label={props.label} value={props.value && props.value in props.options ? props.value : undefined}>
      {Object.entries(props.options).map(([value, text]) => (
        <option value={value}>{text}</option>
      ))}
    </select>
  );
}

/** Does one thing at a time. The button is not disabled meanwhile, since it would lose the focus. */
async function attempt(button: HTMLElement, problem: HTMLElement, act: () => Promise<unknown>): Promise<void> {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  fill(problem);
  try {
    await act();
  } catch (error) {
    fill(problem, <Problem error={error} />);
  }
  button.ariaDisabled = null;
}

interface FormProps {
  label: string;
  submit: (fields: Fields) => Promise<unknown>;
  /** Its button is not the main one. */
  quiet?: boolean;
  beside?: Child;
  class?: string;
  children?: Child;
}

/** A form that shows its failure, and keeps what was typed. */
export function Form(props: FormProps): HTMLElement {
  const problem = <div class="problem" />;
  const button = (
    <button type="submit" class={props.quiet ? "" : "primary"}>
      {props.label}
    </button>
  );
  const onsubmit = (event: Event) => {
    event.preventDefault();
    return attempt(button, problem, () => props.submit(fieldsOf(form)));
  };
  const form = (
    <form class={props.class ?? "stack"} onsubmit={onsubmit}>
      {props.children}
      {problem}
      <div class="row">
        {button}
        {props.beside}
      </div>
    </form>
  );
  return form;
}

/** A button whose failure shows in `problem`. */
export function Action(props: { act: () => Promise<unknown>; problem: HTMLElement; class?: string; children: Child }): HTMLElement {
  const button = (
    <button type="button" class={props.class} onclick={() => attempt(button, props.problem, props.act)}>
      {props.children}
    </button>
  );
  return button;
}

/** Runs a job once the typing has paused. */
export function debounced(milliseconds: number, signal: AbortSignal, job: () => unknown): { soon(): void; now(): void } {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const now = () => {
    clearTimeout(timer);
    if (!signal.aborted) job();
  };
  return {
    now,
    soon() {
      clearTimeout(timer);
      timer = setTimeout(now, milliseconds);
    },
  };
}
