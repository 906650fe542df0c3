// Calls the public REST API.

import { type Calls, routes } from "#api";
import { Failure, fromWire, send, unreachable, type WireError } from "./failure";
import { recover, renewIfDue } from "./session";

/** A request may leave out any field. */
export type Sparse<T> = T extends (infer Item)[] ? Sparse<Item>[] : T extends object ? { [Key in keyof T]?: Sparse<T[Key]> } : T;
export type Ask<Name extends keyof Calls> = Sparse<Calls[Name]["request"]>;
export type Reply<Name extends keyof Calls> = Calls[Name]["reply"];
type Streaming = { [Name in keyof Calls]: Calls[Name]["streams"] extends true ? Name : never }[keyof Calls];

async function open(name: keyof Calls, request: object, signal?: AbortSignal): Promise<Response> {
  const [method, template] = routes[name];
  const fields: Record<string, unknown> = { ...request };
  let path = template.replace(/\{(\w+)\}/, (_, field: string) => {
    const value = encodeURIComponent(String(fields[field]));
    delete fields[field];
    return value;
  });
  const inQuery = method === "GET" || method === "DELETE";
  if (inQuery) path += `?${new URLSearchParams(Object.entries(fields).flatMap(([key, value]) => (value ? [[key, String(value)]] : [])))}`;
  for (let tries = 0; ; tries++) {
    await renewIfDue();
    try {
      return await send(method, path, inQuery ? undefined : fields, signal);
    } catch (error) {
      if (!(error instanceof Failure && error.code === 401) || tries === 2) throw error;
      await recover(error, tries > 0);
    }
  }
}

export async function call<Name extends Exclude<keyof Calls, Streaming>>(
  name: Name,
  request: Ask<Name>,
  signal?: AbortSignal,
): Promise<Reply<Name>> {
  return (await open(name, request, signal)).json().catch(() => {
    throw signal?.aborted ? signal.reason : unreachable();
  });
}

/** Yields a stream's messages. Whoever reads it must check that its last message came. */
export async function* stream<Name extends Streaming>(name: Name, request: Ask<Name>, signal?: AbortSignal): AsyncGenerator<Reply<Name>> {
  const reader = (await open(name, request, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (reader) {
    const { done, value } = await reader.read().catch(() => {
      throw signal?.aborted ? signal.reason : unreachable();
    });
    if (done) return;
    const lines = value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines.filter(Boolean)) {
      const message: Reply<Name> & { error?: WireError } = JSON.parse(line);
      if (message.error) throw fromWire(message.error);
      yield message;
    }
  }
}

export function randomID(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
