import "./style/main.css";
import { fill } from "./dom";
import { Header, restoreTheme } from "./header";
import { listenForKeys } from "./keys";
import { route, setTitle, type View } from "./router";
import { enter } from "./session";
import { Empty, Problem } from "./ui/states";
import { admin } from "./views/admin/page";
import { chat } from "./views/chat/page";
import { code } from "./views/code/page";
import { graph } from "./views/graph/page";
import { repos } from "./views/repos/page";
import { runs } from "./views/run/list";
import { search } from "./views/search/page";
import { newTicket } from "./views/ticket/page";

function unknown(): View {
  setTitle("No such page");
  return {
    node: (
      <Empty title="There is no such page">
        Check the address, or <a href="/">search</a>.
      </Empty>
    ),
  };
}

async function start(): Promise<void> {
  const main = <main tabindex="-1" />;
  try {
    await enter();
  } catch (error) {
    fill(
      document.body,
      <main class="page">
        <Problem error={error} retry={start} />
      </main>,
    );
    return;
  }
  fill(document.body, <Header main={main} />, main);
  listenForKeys();
  // The server has the same list, in internal/pages.
  route(main, { search, code, graph, new: newTicket, runs, chat, repos, admin }, unknown);
}

restoreTheme();
await start();
