import type { AgentAnswer, AgentCitation } from "#api";
import { randomID, stream } from "../../api";
import { type Child, fill } from "../../dom";
import { unreachable } from "../../failure";
import { scopeOfAll } from "../../links";
import { setTitle } from "../../router";
import { write } from "../../storage";
import { type Fields, Form } from "../../ui/forms";
import { RepoPicker } from "../../ui/repo-picker";
import { Empty, Loading } from "../../ui/states";
import { Cited, showAnswer, summaryOf } from "./answer";

export interface Exchange {
  request: string;
  answer?: AgentAnswer;
  /** What had come of an answer that did not end. */
  part?: string;
}

export interface Chat {
  id: string;
  repo: string;
  time: string;
  exchanges: Exchange[];
}

/** The API takes 64 KiB of each earlier text, and the model reads five exchanges. */
const [historyLength, historyCharacters] = [5, 16_000];

function turn(request: string, reply: HTMLElement): HTMLElement {
  return (
    <article class="stack">
      <p class="asked written">{request}</p>
      {reply}
    </article>
  );
}

function replyOf({ request, answer, part = "" }: Exchange): Child {
  return answer
    ? showAnswer(request, answer)
    : [<Cited text={part} citations={[]} />, <p class="notices">This answer did not end. Ask again for a whole one.</p>];
}

/** Streams an answer into an element, and into the exchange. */
async function ask(chat: Chat, exchange: Exchange, into: HTMLElement, signal: AbortSignal): Promise<void> {
  const clip = (text: string) => [...text].slice(0, historyCharacters).join("");
  const history = chat.exchanges
    .flatMap(({ request, answer }) => (answer ? [{ request: clip(request), reply: clip(summaryOf(answer)) }] : []))
    .slice(-historyLength);
  const citations: AgentCitation[] = [];
  let frame = 0;
  const draw = () => {
    frame = 0;
    const following = innerHeight + scrollY > document.documentElement.scrollHeight - 80;
    fill(into, <Cited text={exchange.part ?? ""} citations={citations} />);
    if (following) scrollTo(0, document.documentElement.scrollHeight);
  };
  try {
    for await (const event of stream(
      "Assistant.Ask",
      { scope: scopeOfAll(chat.repo ? [chat.repo] : []), text: exchange.request, history },
      signal,
    )) {
      if (event.answer) {
        Object.assign(exchange, { answer: event.answer, part: undefined });
        return;
      }
      if (event.citation) citations.push(event.citation);
      if (event.text) exchange.part = (exchange.part ?? "") + event.text;
      if (exchange.part) frame ||= requestAnimationFrame(draw);
    }
    throw unreachable();
  } finally {
    cancelAnimationFrame(frame);
  }
}

export function conversation(chat: Chat, prompt: string, saved: () => void, signal: AbortSignal): Child {
  const turns = <div class="stack loose" role="log" aria-label="Conversation" />;
  const unsaved = (
    <p class="notices" hidden>
      This browser would not store the chat, so it ends when you leave the page.
    </p>
  );
  const hint = (
    <Empty title="Ask about your code">Where is it, how does it work, why does it fail? An answer cites the lines that it rests on.</Empty>
  );
  let answering = new AbortController();
  const stop = (
    <button type="button" hidden onclick={() => answering.abort()}>
      Stop
    </button>
  );

  const save = async () => {
    chat.time = new Date().toISOString();
    chat.id ||= randomID();
    if (!signal.aborted) history.replaceState(null, "", `/chat/${chat.id}`);
    unsaved.hidden = await write("chat", chat.id, chat);
    saved();
  };
  const send = async ({ text = "", repo = "" }: Fields) => {
    if (!text.trim()) return;
    const exchange: Exchange = { request: text };
    const reply = (
      <div class="stack" aria-busy="true">
        <Loading what="Reading the code" />
      </div>
    );
    const shown = turn(text, reply);
    [chat.repo, box.value, answering, stop.hidden] = [repo.trim(), "", new AbortController(), false];
    hint.remove();
    turns.append(shown);
    scrollTo(0, document.documentElement.scrollHeight);
    try {
      // An answer goes on, and is kept, if the reader follows a citation meanwhile.
      await ask(chat, exchange, reply, answering.signal);
    } catch (error) {
      box.value ||= exchange.part ? "" : text;
      if (!answering.signal.aborted) throw error;
    } finally {
      if (document.activeElement === stop) box.focus();
      [stop.hidden, reply.ariaBusy] = [true, null];
      if (exchange.answer || exchange.part) {
        fill(reply, replyOf(exchange));
        chat.exchanges.push(exchange);
        if (!signal.aborted) setTitle(chat.exchanges[0]?.request.slice(0, 80) ?? "", "Chat");
        await save();
      } else {
        shown.remove();
      }
    }
  };
  const enter = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.form?.requestSubmit();
  };
  const box = (
    <textarea
      name="text"
      value={prompt}
      rows="2"
      aria-label="Message"
      placeholder="Ask. Enter sends, and Shift+Enter starts a line."
      data-key="/"
      onkeydown={enter}
    />
  ) as HTMLTextAreaElement;
  fill(
    turns,
    chat.exchanges.map((exchange) => turn(exchange.request, <div class="stack">{replyOf(exchange)}</div>)),
  );
  return [
    chat.exchanges.length === 0 && hint,
    turns,
    unsaved,
    <Form
      class="composer stack tight"
      label="Send"
      submit={send}
      beside={[stop, <RepoPicker signal={signal} value={chat.repo} label="Repository" placeholder="All repositories" />]}
    >
      {box}
    </Form>,
  ];
}
