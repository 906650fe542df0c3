// What the tests share: the two ways of working a page, and the checks that hold on every page.

import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Locator, type Page } from "@playwright/test";

export const markup = "<img src=x onerror=alert(1)><b>bold";

export function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set; these tests are started by cmd/fathom/web_test.go`);
  return value;
}

export interface Hand {
  keyboard: boolean;
  press(target: Locator): Promise<void>;
  type(target: Locator, text: string): Promise<void>;
  /** Presses the target, or with the keyboard its shortcut. */
  shortcut(keys: string, target: Locator): Promise<void>;
}

/** Waits for the page that was asked for: the last one stays, dimmed, while the next loads. A reply in the chat may go on. */
async function settled(target: Locator): Promise<Locator> {
  await expect(target.page().locator("[aria-busy]:not([role='log'] *)")).toHaveCount(0);
  await expect(target).toHaveCount(1);
  await expect(target).toBeVisible();
  return target;
}

export function mouse(): Hand {
  return {
    keyboard: false,
    press: async (target) => (await settled(target)).click(),
    type: async (target, text) => (await settled(target)).fill(text),
    shortcut: async (_, target) => (await settled(target)).click(),
  };
}

/** Gets everywhere by Tab and Shift+Tab. It never sets the focus itself. */
export function keyboard(page: Page): Hand {
  const reach = async (target: Locator) => {
    await settled(target);
    for (let presses = 0; presses < 100; presses++) {
      const key = await target.evaluate((element) => {
        const here = document.activeElement ?? document.body;
        return here === element ? "" : here.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING ? "Tab" : "Shift+Tab";
      });
      if (!key) return;
      await page.keyboard.press(key);
    }
    throw new Error(`the Tab key does not reach ${target}`);
  };
  return {
    keyboard: true,
    async press(target) {
      await reach(target);
      await page.keyboard.press("Enter");
    },
    async type(target, text) {
      await reach(target);
      await page.keyboard.press("ControlOrMeta+a");
      await page.keyboard.insertText(text);
    },
    async shortcut(keys, target) {
      await settled(target);
      if (await page.evaluate(() => document.activeElement?.matches("input, textarea, select"))) await page.keyboard.press("Escape");
      for (const key of keys.split(" ")) await page.keyboard.press(key);
    },
  };
}

/** Collects errors in the console, scripts that ran by mistake, and requests to other sites. */
export function watchForTrouble(page: Page): string[] {
  const trouble: string[] = [];
  page.on(
    "console",
    (message) => ["error", "warning"].includes(message.type()) && trouble.push(`${message.text()} at ${message.location().url}`),
  );
  page.on("pageerror", (error) => trouble.push(String(error.stack)));
  page.on("dialog", (dialog) => trouble.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on(
    "request",
    (request) =>
      request.isNavigationRequest() || new URL(request.url()).origin === setting("SITE") || trouble.push(`a request for ${request.url()}`),
  );
  return trouble;
}

/** Checks a page that has settled: no markup has come alive, nothing overflows a phone, and axe finds no fault. */
export async function inspect(page: Page): Promise<void> {
  await expect(page.locator("[aria-busy]")).toHaveCount(0);
  await expect(
    page.locator("body script, body [onerror], img:not([src^='blob:'], [src^='/assets/']), a[href^='javascript' i]"),
  ).toHaveCount(0);
  await expect(page.locator("b", { hasText: /^bold/ })).toHaveCount(0);
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().options({ preload: false }).analyze();
  expect(violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))).toEqual([]);
  const size = page.viewportSize() ?? { width: 0, height: 0 };
  await page.setViewportSize({ width: 360, height: 700 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth), `the width of ${page.url()}`).toBeLessThanOrEqual(360);
  await page.setViewportSize(size);
}
