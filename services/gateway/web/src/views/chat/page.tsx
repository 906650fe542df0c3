import { fill } from "../../dom";
import { unescapePath } from "../../links";
import { go, setTitle, type View } from "../../router";
import { read, readAll, remove } from "../../storage";
import { askDialog } from "../../ui/dialog";
import { Icon } from "../../ui/icons";
import { Empty, load } from "../../ui/states";
import { type Chat, conversation } from "./conversation";

async function listChats(into: HTMLElement): Promise<void> {
  const chats = (await readAll<Chat>("chat")).sort((a, b) => b.time.localeCompare(a.time));
  const entry = ({ id, exchanges }: Chat) => {
    const [title, open] = [exchanges[0]?.request.slice(0, 200) ?? "", location.pathname === `/chat/${id}`];
    const drop = async () => {
      await remove("chat", id);
      await (open ? go("/chat", "replace") : listChats(into));
    };
    return (
      <li>
        <a href={`/chat/${id}`} title={title} aria-current={open && "page"} data-item>
          {title}
        </a>
        <button
          type="button"
          class="icon"
          aria-label={`Delete the chat ${title}`}
          onclick={() => askDialog("Delete the chat", "Delete", drop, <p class="written">{title}</p>)}
        >
          <Icon name="close" />
        </button>
      </li>
    );
  };
  fill(into, chats.map(entry));
}

export function chat(at: URL, signal: AbortSignal): View {
  const id = unescapePath(at.pathname.slice("/chat/".length));
  const [talk, chats] = [<div class="talk" />, <ul class="chats" />];
  setTitle("Chat");
  void listChats(chats);
  void load(talk, "Opening the chat", signal, async () => {
    const kept = id ? await read<Chat>("chat", id) : { id, repo: at.searchParams.get("repo") ?? "", time: "", exchanges: [] };
    if (!kept) {
      return (
        <Empty title="This browser does not have that chat">
          A chat stays in the browser where it was held. <a href="/chat">Start a new one.</a>
        </Empty>
      );
    }
    setTitle(kept.exchanges[0]?.request.slice(0, 80) ?? "", "Chat");
    return conversation(kept, at.searchParams.get("q") ?? "", () => void listChats(chats), signal);
  }).then(() => talk.querySelector("textarea")?.focus());
  return {
    node: (
      <div class="page wide chat">
        <h1 class="unseen">Chat</h1>
        <nav class="stack sticky" aria-label="Chats">
          <a class="button" href="/chat" data-key="n">
            New chat
          </a>
          {chats}
          <p class="muted small">Chats are kept in this browser only.</p>
        </nav>
        {talk}
      </div>
    ),
  };
}
