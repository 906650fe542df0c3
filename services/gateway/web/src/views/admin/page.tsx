import { setTitle, type View } from "../../router";
import { session } from "../../session";
import { Empty } from "../../ui/states";
import { grants } from "./grants";
import { keys } from "./keys";

export function admin(at: URL, signal: AbortSignal): View {
  const onGrants = at.pathname === "/admin/grants";
  setTitle(onGrants ? "Grants" : "Keys");
  if (!session.admin)
    return { node: <Empty title="This page is for administrators">Ask one for a key or a grant. You are {session.subject}.</Empty> };
  return {
    node: (
      <div class="page stack">
        <h1>Access</h1>
        <nav class="tabs" aria-label="Kinds of access">
          <a href="/admin/keys" aria-current={!onGrants && "page"}>
            Keys
          </a>
          <a href="/admin/grants" aria-current={onGrants && "page"}>
            Grants
          </a>
        </nav>
        {!session.standing.guarded && (
          <p class="notices">
            Authentication is off, so every caller is an administrator. Keys and grants count once the server runs with{" "}
            <code>FATHOM_AUTH=true</code>.
          </p>
        )}
        {onGrants ? grants(signal) : keys(signal)}
      </div>
    ),
  };
}
