// Indexing that this tab has asked for. It goes on while other views are open.

import type { CatalogProgress, IndexerIndexResult } from "#api";
import { type Ask, stream } from "../../api";
import { fill } from "../../dom";
import { unreachable } from "../../failure";
import { codeLink, repoLink, withQuery } from "../../links";
import { capital, count } from "../../text/format";
import { Revision } from "../../ui/parts";
import { Notices, Problem } from "../../ui/states";

export async function index(
  request: Ask<"Indexer.Index">,
  report: (progress: CatalogProgress) => void,
  signal?: AbortSignal,
): Promise<IndexerIndexResult> {
  for await (const { progress, result } of stream("Indexer.Index", request, signal)) {
    if (result) return result;
    if (progress) report(progress);
  }
  throw unreachable();
}

/** The cards of the jobs. The views of repositories show this one element. */
export const jobs = <div class="stack jobs" />;

/** Says when a job has ended. */
export const ended = new EventTarget();

let running = 0;
// On one machine, indexing ends with its caller. What was parsed is kept.
addEventListener("beforeunload", (event) => running > 0 && event.preventDefault());

function Done({ result }: { result: IndexerIndexResult }): HTMLElement {
  const { repo = "", fileCount = 0, skippedCount = 0 } = result.snapshot ?? {};
  return (
    <div class="stack tight">
      <p>
        <b>{repo}</b> {result.unchanged ? "was already up to date" : "is indexed"} at <Revision of={result.snapshot} />:{" "}
        {count(fileCount, "file")}, <a href={repoLink(repo)}>{skippedCount.toLocaleString("en")} skipped</a>.{" "}
        <a href={withQuery("/search", { repo })}>Search it</a> or <a href={codeLink({ repo })}>browse it</a>.
      </p>
      <Notices notices={result.notices} />
    </div>
  );
}

/** Starts a job. It resolves once the server has taken it, and until then fails for the caller to show. */
export function startIndexing(request: Ask<"Indexer.Index">): Promise<void> {
  // A URL may hold a token.
  const label = request.name || (request.source ?? "").replace(/\/\/[^/]*@/, "//");
  const [stage, told, bar] = [<span />, <p class="muted small" />, <progress aria-label={`Indexing ${label}`} />];
  const card = <div class="callout" role="status" />;
  const stop = new AbortController();
  const dismiss = (
    <button type="button" class="end" onclick={() => card.remove()}>
      Dismiss
    </button>
  );
  return new Promise((taken, refused) => {
    const report = (progress: CatalogProgress) => {
      if (card.parentNode !== jobs) jobs.prepend(card);
      taken();
      if (progress.message) told.textContent = progress.message;
      if (!progress.stage) return;
      const [done, total] = [Number(progress.done), Number(progress.total)];
      stage.textContent = capital(progress.stage) + (total ? ` ${done.toLocaleString("en")} of ${total.toLocaleString("en")}` : "");
      if (total) bar.setAttribute("value", String(done / total));
      else bar.removeAttribute("value");
    };
    fill(
      card,
      <div class="row">
        <b>Indexing {label}</b> <span aria-hidden="true">{stage}</span>
        <button type="button" class="end" onclick={() => stop.abort()}>
          Stop
        </button>
      </div>,
      bar,
      told,
    );
    running++;
    index(request, report, stop.signal)
      .then(
        (result) => {
          if (card.parentNode !== jobs) jobs.prepend(card);
          card.classList.add("good");
          fill(
            card,
            <div class="row">
              <Done result={result} />
              {dismiss}
            </div>,
          );
          taken();
        },
        (error) => {
          refused(error);
          const retry = () => {
            card.remove();
            startIndexing(request).catch((again) => jobs.prepend(<Problem error={again} />));
          };
          fill(
            card,
            <div class="row">
              <b>
                Indexing {label} {stop.signal.aborted ? "was stopped" : "failed"}
              </b>
              {dismiss}
            </div>,
            !stop.signal.aborted && <Problem error={error} retry={retry} />,
          );
        },
      )
      .finally(() => {
        running--;
        ended.dispatchEvent(new Event("ended"));
      });
  });
}
