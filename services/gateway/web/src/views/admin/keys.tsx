import type { CatalogKey, CatalogRole } from "#api";
import { call } from "../../api";
import type { Child } from "../../dom";
import { redraw } from "../../router";
import { words } from "../../text/format";
import { askDialog, openDialog } from "../../ui/dialog";
import { Choice, Field, type Fields } from "../../ui/forms";
import { Copy, Output, row, Tag, When } from "../../ui/parts";
import { listing, roles } from "./listing";

async function create({ name, role, patterns = "", days }: Fields): Promise<void> {
  const request = {
    name,
    role: role as CatalogRole,
    patterns: patterns.split(/[\s,]+/).filter(Boolean),
    lifetime: `${Number(days) * 86_400}s`,
  };
  const { secret } = await call("Access.CreateKey", request);
  redraw();
  // It opens once the form has closed, and given the focus back.
  setTimeout(() =>
    openDialog(
      `The key of ${name}`,
      <p>Copy it now. Only its hash is stored, so it cannot be shown again.</p>,
      <Output text={secret} />,
      <div>
        <Copy text={secret} label="Copy" />
      </div>,
    ),
  );
}

function askToCreate(): void {
  askDialog(
    "Create a key",
    "Create",
    create,
    <Field label="Name" hint="Keys of one name share their runs and limits, so one can replace another.">
      <input name="name" required autocomplete="off" spellcheck="false" />
    </Field>,
    <Field label="Repositories" hint="Names or patterns such as payments/*, with spaces between them.">
      <input name="patterns" required autocomplete="off" spellcheck="false" />
    </Field>,
    <div class="columns">
      <Field label="Role">
        <Choice name="role" options={roles} />
      </Field>
      <Field label="Lasts for days">
        <input name="days" type="number" min="1" max="3650" value="90" required />
      </Field>
    </div>,
  );
}

function entry(key: CatalogKey): HTMLElement {
  const over = key.revokeTime ? "revoked" : Date.parse(key.expireTime ?? "") < Date.now() && "expired";
  const revoke = () =>
    askDialog(
      `Revoke ${key.name}`,
      "Revoke",
      () => call("Access.RevokeKey", { id: key.id }).then(redraw),
      <p>It stops working at once, and for good.</p>,
    );
  return row(
    [<b>{key.name}</b>, " ", <code class="muted">{key.id}</code>],
    words(key.role, "ROLE_"),
    <code>{key.patterns.join(" ")}</code>,
    [<When time={key.createTime} />, ` by ${key.creator}`],
    over ? <Tag>{over}</Tag> : <When time={key.expireTime} />,
    !over && (
      <button type="button" class="danger" aria-label={`Revoke ${key.name}`} onclick={revoke}>
        Revoke
      </button>
    ),
  );
}

export function keys(signal: AbortSignal): Child {
  return [
    <div class="row">
      <p class="muted grow">A key lets a program in. It has its own role, and no grant adds to that.</p>
      <button type="button" data-key="a" onclick={askToCreate}>
        Create a key
      </button>
    </div>,
    listing(
      "keys",
      ["Name", "Role", "Repositories", "Created", "Expires", ""],
      "Create one for each program that calls Fathom.",
      signal,
      async (pageToken) => {
        const reply = await call("Access.ListKeys", { pageToken }, signal);
        return [reply.keys.map(entry), reply.nextPageToken];
      },
    ),
  ];
}
