import axe from "axe-core";
import { afterAll, beforeEach, expect, onTestFinished } from "vitest";
import { launchBrowser, WIDTHS } from "../../scripts/console/browser.mjs";
import { needs } from "../support/processes.js";
import { World } from "../support/world.js";
import { OPERATOR } from "../transports/support.js";

let browser;
beforeEach((context) => needs(context, "chromium"));
afterAll(async () => (await browser)?.close());

/** A real page, signed in by the link. `seen` has its errors, and each request that left the server's origin. */
export async function opened({ url }, path = "/", token = OPERATOR) {
  browser ??= launchBrowser();
  const context = await (await browser).newContext({ viewport: WIDTHS.wide, reducedMotion: "reduce", locale: "en-GB" });
  onTestFinished(() => context.close());
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const page = await context.newPage();
  const seen = { errors: [], strays: [] };
  page.on("console", (message) => message.type() === "error" && seen.errors.push(message.text()));
  page.on("pageerror", (error) => seen.errors.push(error.message));
  page.on("request", (request) => new URL(request.url()).origin === url || seen.strays.push(request.url()));
  await page.goto(`${url}${path}${token ? `#token=${token}` : ""}`);
  return {
    page,
    seen,
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    follow: (name) => page.getByRole("link", { name, exact: true }).first().click(),
    card: (name) => page.getByRole("region", { name, exact: true }),
    shows: (text, within = page) => within.getByText(text).first().waitFor(),
  };
}

/** A world that lasts for all the tests of a file. Call this at the top of the file, and the result in `beforeAll`. */
export function sharedWorld() {
  const endings = [];
  afterAll(async () => {
    for (const ending of endings) await ending();
  });
  return (files = {}) => new World(files, (ending) => endings.unshift(ending));
}

export const QUIET = { errors: [], strays: [] };

export async function expectAccessible(page, name = page.url()) {
  await page.evaluate(`window.axe || void (() => { ${axe.source} }).call(window)`);
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })");
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect.soft(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${name}: ${id}: ${html}`))).toEqual([]);
}
