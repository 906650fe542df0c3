// Who the visitor is. The credentials are in a cookie that this code cannot read.

import type { CatalogRole, CatalogWhoAmIResponse } from "#api";
import { fill } from "./dom";
import { Failure, send } from "./failure";
import { Field, Form } from "./ui/forms";

interface Standing {
  signedIn: boolean;
  guarded: boolean;
  singleSignOn: boolean;
  renewIn?: number;
  problem?: string;
  traceUrl?: string;
}

export const session = {
  standing: { signedIn: false, guarded: false, singleSignOn: false } as Standing,
  subject: "",
  admin: false,
};

let renewAt = Number.POSITIVE_INFINITY;
let checking: Promise<void> | undefined;
let signingIn: Promise<void> | undefined;

async function post(path: string, body = {}): Promise<void> {
  session.standing = await (await send("POST", path, body)).json();
  renewAt = Date.now() + (session.standing.renewIn ?? Number.POSITIVE_INFINITY) * 1000;
}

/** Asks how the session stands, which renews its token. Tabs take turns, since a refresh token may work only once. */
function check(): Promise<void> {
  const ask = () => post("/auth/session");
  checking ??= (async () => {
    try {
      await (navigator.locks ? navigator.locks.request("fathom-session", ask) : ask());
    } finally {
      checking = undefined;
    }
  })();
  return checking;
}

export async function renewIfDue(): Promise<void> {
  if (Date.now() < renewAt) return;
  // The token holds a little longer, so an outage of its issuer stops nothing yet.
  await check().catch(() => {
    renewAt = Date.now() + 10_000;
  });
}

/** Returns when a call that was refused for its credentials is worth repeating. */
export async function recover(refusal: Failure, repeated: boolean): Promise<void> {
  if (!repeated && !signingIn) await check();
  if (repeated || signingIn || !session.standing.signedIn) {
    await signIn(
      session.standing.problem ??
        (refusal.reason === "CREDENTIALS_MISSING" ? "Your sign-in has ended." : `You are signed out: ${refusal.message}.`),
    );
  }
}

async function identify(): Promise<void> {
  const me: CatalogWhoAmIResponse = await (await send("GET", "/v1/me")).json();
  const subject = me.principal?.subject ?? "";
  if (session.subject && session.subject !== subject) {
    location.reload();
    await new Promise(() => {}); // What the last visitor began must not go on in this one's name.
  }
  Object.assign(session, { subject, admin: me.admin });
}

/** Asks over the page, so that what has been typed there stays. */
function signIn(problem?: string): Promise<void> {
  signingIn ??= new Promise<void>((resolve) => {
    const { singleSignOn } = session.standing;
    const next = encodeURIComponent(location.pathname + location.search + location.hash);
    const dialog = (
      <dialog class="sign-in" aria-labelledby="sign-in" closedby="none" onclose={() => dialog.isConnected && dialog.showModal()} />
    ) as HTMLDialogElement;
    const withKey = async (fields: Record<string, string>) => {
      await post("/auth/key", { key: fields.key });
      await identify();
      dialog.remove();
      signingIn = undefined;
      resolve();
    };
    fill(
      dialog,
      <h1 id="sign-in">Sign in to Fathom</h1>,
      problem && (
        <p class="callout bad" role="alert">
          {problem}
        </p>
      ),
      singleSignOn && (
        <a class="button primary" href={`/auth/sign-in?next=${next}`}>
          Continue with single sign-on
        </a>
      ),
      <Form submit={withKey} label="Sign in" quiet={singleSignOn}>
        <Field
          label={singleSignOn ? "Or an API key" : "API key"}
          hint="An administrator makes one under Access, or with: fathom keys create"
        >
          <input name="key" type="password" required autocomplete="current-password" placeholder="fathom_…" />
        </Field>
      </Form>,
    );
    document.body.append(dialog);
    dialog.showModal();
  });
  return signingIn;
}

/** Returns once the visitor is known. */
export async function enter(): Promise<void> {
  await check();
  if (!session.standing.signedIn) return signIn(session.standing.problem);
  await identify().catch((error) => {
    if (error instanceof Failure && error.code === 401) return signIn(`You are signed out: ${error.message}.`);
    throw error;
  });
}

export async function signOut(): Promise<void> {
  await post("/auth/sign-out");
  location.assign("/");
}

export function maySolve(role: CatalogRole | undefined): boolean {
  return role === "ROLE_SOLVER" || role === "ROLE_ADMIN";
}
