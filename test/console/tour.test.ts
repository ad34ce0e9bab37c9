/** @module-tag real */
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { WIDTHS } from "../../scripts/console/browser.mjs";
import { DIFF, pagesOf, startDemo } from "../../scripts/console/demo.mjs";
import { expectAccessible, opened, QUIET } from "./support.js";

let demo;
beforeAll(async () => {
  demo = await startDemo(4);
});
afterAll(() => demo.stop());

test("from the printed link: find a skill, try it, open its run, replay a failure and drill into the chart", async () => {
  const { page, seen, press, follow, card, shows } = await opened(demo, demo.link.slice(demo.url.length), "");
  await shows("This workspace");
  expect(page.url()).toBe(`${demo.url}/`);
  const scripts = await page.evaluate(
    "performance.getEntriesByType('resource').map(({ name }) => name).filter((name) => name.endsWith('.js'))",
  );
  const texts = await Promise.all(scripts.map(async (url) => (await fetch(url)).text()));
  expect(gzipSync(texts.join("")).length).toSatisfy((bytes) => bytes > 50_000 && bytes < 200_000);
  expect((await page.locator("h3").allTextContents()).slice(0, 4)).toEqual([
    "fulfil-order",
    "price-quote",
    "ship-order",
    "stock-lookup",
  ]);

  await page.getByLabel("Search skills").fill("git diff");
  await shows("Best matches");
  await follow("git-diff-analyzer");
  await shows("only turn its input into output");
  await follow("Try it");
  await page.getByLabel("diff_output").fill(DIFF);
  await press("Run");
  await shows("hardcoded_password", card("Output").getByRole("group", { name: "risks" }));
  await expectAccessible(page);
  await follow("Open the run");
  await shows("Run of git-diff-analyzer");
  await shows("+++ b/src/login.js", card("Input"));

  await follow("Runs");
  await page.getByLabel("Status").selectOption("failed");
  await page
    .getByRole("row")
    .filter({ hasText: "skill failed" })
    .getByRole("link", { name: "price-quote" })
    .first()
    .click();
  await shows("execute.js:4", card("Stack"));
  await shows("/stock/mug", card("Calls and effects"));
  await press("Replay");
  await shows("The replay gave the recorded result");
  const [saved] = await Promise.all([page.waitForEvent("download"), press("Download as a test")]);
  expect(parse(readFileSync(await saved.path(), "utf8"))).toMatchObject({
    input: { sku: "mug" },
    mocks: { call: [{ skill: "stock-lookup" }] },
  });

  await follow("Dashboard");
  const bubble = page.getByRole("link", { name: /^price-quote: P95/ });
  await bubble.hover();
  await shows("The article mug has no price.", page.getByRole("tooltip"));
  await bubble.click();
  await page.getByRole("img", { name: /^Error trend\. .* failed/ }).waitFor();
  await page.getByRole("img", { name: /^Latency distribution\. .* call/ }).waitFor();
  for (const [title, text] of [
    ["Versions", "1.3.0"],
    ["Versions", "1.4.0"],
    ["Environments", "staging"],
    ["SLA", "breached"],
  ])
    await shows(text, card(title));
  expect(seen).toEqual(QUIET);
}, 120_000);

test("every page is accessible in both themes, and fits a narrow window", async () => {
  const { page, seen, shows } = await opened(demo, "/", demo.token);
  for (const [name, [path, text]] of Object.entries(pagesOf(demo))) {
    await page.goto(demo.url + path);
    await shows(text);
    for (const [colorScheme, viewport] of [
      ["light", WIDTHS.wide],
      ["dark", WIDTHS.narrow],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize(viewport);
      await expectAccessible(page, `${name}, ${colorScheme}`);
      expect.soft(await page.evaluate("document.documentElement.scrollWidth"), name).toBe(viewport.width);
    }
  }
  expect(seen).toEqual(QUIET);
}, 240_000);

test("a workflow shows its steps and a prompt its turns, and a parked step is confirmed", async () => {
  const { page, seen, press, follow, card, shows } = await opened(demo, "/console/runs", demo.token);
  const states = () => card("Steps").locator(".step .tag").allTextContents();
  await follow("Review the call of ship-order");
  await shows("when input.ship");
  expect(await states()).toEqual(["done", "done", "done", "waiting"]);
  expect(await page.getByRole("list", { name: "At once" }).locator("strong").allTextContents()).toEqual([
    "quote",
    "note",
  ]);
  await press("Confirm");
  await shows("shipped", card("Output"));
  expect(await states()).toEqual(["done", "done", "done", "done"]);
  await page.goto(`${demo.url}/console/runs/${demo.runs.prompt}`);
  await shows("One order of tea", card("Model turns"));
  await shows("212 tokens in, 14 out", card("Model turns"));
  expect(seen).toEqual(QUIET);
});

test("a wrong token is asked for again, and a caller sees only its own", async () => {
  const { page, seen, press, follow, shows } = await opened(demo, "/", "wrong");
  await shows("The server refused that token");
  await expectAccessible(page);
  await page.getByLabel("Link or token").fill(`${demo.url}/#token=${demo.callerToken}`);
  seen.errors.length = 0;
  await press("Sign in");
  await shows("2 skills");
  await follow("price-quote");
  await shows("ten minutes");
  await follow("Runs");
  await follow("price-quote");
  await shows("review-bot", page.getByRole("main"));
  expect(await page.getByText(/Replay$|Environment/).count()).toBe(0);
  await follow("Dashboard");
  await shows("P95 latency");
  expect(await page.getByText(/Schedules|fulfil-order/).count()).toBe(0);
  expect(seen).toEqual(QUIET);
});
