// Times the web app by the page's own clock, until a frame with the content has been drawn. See `make bench-web`.

import { expect, type Page, test } from "@playwright/test";
import { setting } from "./world";

const queries =
  `where sessions expire, slugify, csrf token rotation, QuerySet.select_related, render a template to a string, password hashing, migration autodetector
rename field, url reverse namespace, cache key, send mail with attachments, form validation errors, admin changelist filter, atomic transaction savepoint,
get_object_or_404, timezone aware datetime, paginator page range, multipart upload parser, static files manifest, signal receiver, bulk_create`.split(
    /,\s/,
  );

/** Resolves to the page's time when a frame with a new such element has been drawn. */
function drawn(selector: string): Promise<number> {
  const before = document.querySelector(selector);
  return new Promise((resolve) => {
    const look = () => {
      const found = document.querySelector(selector);
      if (found && found !== before) setTimeout(() => resolve(performance.now()));
      else requestAnimationFrame(look);
    };
    look();
  });
}

function report(what: string, times: number[]): void {
  const sorted = times.map(Math.round).sort((a, b) => a - b);
  console.log(`${what}: median ${sorted[sorted.length >> 1]} ms, slowest ${sorted.at(-1)} ms, of ${sorted.length}`);
}

/** The time from the last key or click of an action until the element is drawn. */
async function timed(page: Page, selector: string, act: () => Promise<unknown>): Promise<number> {
  const watch = await page.evaluateHandle(`(() => {
    let from;
    for (const type of ["input", "keydown", "click"]) addEventListener(type, (event) => { from = event.timeStamp; }, { capture: true, once: true });
    return { took: (${drawn})(${JSON.stringify(selector)}).then((time) => time - from) };
  })()`);
  await act();
  return watch.evaluate((started) => (started as { took: Promise<number> }).took);
}

test("search", async ({ page }) => {
  for (const enter of [false, true]) {
    const times = [];
    await page.goto("/search");
    await expect(page.getByRole("region", { name: "Browse" })).toBeVisible();
    for (const query of queries) {
      const type = async () => {
        await page.getByRole("searchbox").fill(enter ? query.toUpperCase() : query);
        if (enter) await page.keyboard.press("Enter");
      };
      times.push(await timed(page, "article mark", type));
    }
    report(enter ? "search, from Enter" : "search, from the last key", times);
  }
});

test("file", async ({ browser }) => {
  const address = `/code/bench/-/${setting("FILE")}`;
  const [cold, linked, clicked] = [[], [], []] as [number[], number[], number[]];
  for (let round = 0; round < 10; round++) {
    const page = await browser.newPage({ baseURL: setting("SITE"), viewport: { width: 1280, height: 800 } });
    await page.addInitScript(`window.times = [".file .line", ".file .defined"].map(${drawn})`);
    await page.goto(address);
    const [text = 0, links = 0] = await page.evaluate<number[]>("Promise.all(times)");
    cold.push(text);
    linked.push(links);
    await page.goto(address.replace(/[^/]*$/, ""));
    const entry = page.locator(`.rows a[href="${address}"]`);
    await entry.scrollIntoViewIfNeeded();
    clicked.push(await timed(page, ".file .line", () => entry.click()));
    await page.close();
  }
  report("file, from its address in a browser with an empty cache", cold);
  report("the same, until its names are links", linked);
  report("file, from a click", clicked);
});
