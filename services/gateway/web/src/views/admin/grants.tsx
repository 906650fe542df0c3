import type { CatalogGrant, CatalogRole } from "#api";
import { call } from "../../api";
import type { Child } from "../../dom";
import { redraw } from "../../router";
import { words } from "../../text/format";
import { askDialog, openDialog } from "../../ui/dialog";
import { Choice, Field, type Fields } from "../../ui/forms";
import { row } from "../../ui/parts";
import { listing, roles } from "./listing";

async function grant({ grantee = "", pattern = "", role }: Fields): Promise<void> {
  const { matches } = await call("Access.SetGrant", {
    grant: { grantee: grantee.trim(), pattern: pattern.trim(), role: role as CatalogRole },
  });
  redraw();
  if (matches === 0)
    setTimeout(() =>
      openDialog("The grant is stored", <p>No indexed repository matches {pattern} yet. Check its spelling: case counts.</p>),
    );
}

function askToGrant(): void {
  askDialog(
    "Add a grant",
    "Grant",
    grant,
    <Field label="Who" hint="user:NAME, group:NAME, or everyone who can sign in.">
      <input name="grantee" required autocomplete="off" spellcheck="false" />
    </Field>,
    <Field label="Repositories" hint="A name, in which * stands for any text.">
      <input name="pattern" required autocomplete="off" spellcheck="false" />
    </Field>,
    <Field label="Role">
      <Choice name="role" options={roles} />
    </Field>,
  );
}

function entry({ grantee, pattern, role }: CatalogGrant): HTMLElement {
  const what = `${grantee} on ${pattern}`;
  const remove = () =>
    askDialog(
      "Remove the grant",
      "Remove",
      () => call("Access.DeleteGrant", { grantee, pattern }).then(redraw),
      <p>The role of {what} ends at once.</p>,
    );
  return row(
    <b>{grantee}</b>,
    words(role, "ROLE_"),
    <code>{pattern}</code>,
    <button type="button" class="danger" aria-label={`Remove the grant of ${what}`} onclick={remove}>
      Remove
    </button>,
  );
}

export function grants(signal: AbortSignal): Child {
  return [
    <div class="row">
      <p class="muted grow">A grant gives a role to people who come through single sign-on. The highest that matches holds.</p>
      <button type="button" data-key="a" onclick={askToGrant}>
        Add a grant
      </button>
    </div>,
    listing(
      "grants",
      ["Who", "Role", "Repositories", ""],
      "Add one, so that a team can read its repositories.",
      signal,
      async (pageToken) => {
        const reply = await call("Access.ListGrants", { pageToken }, signal);
        return [reply.grants.map(entry), reply.nextPageToken];
      },
    ),
  ];
}
