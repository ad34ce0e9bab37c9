import { spawn } from "node:child_process";
import { once } from "node:events";
import { launchBrowser, WIDTHS } from "../scripts/console/browser.mjs";
import { compare, interleave, median } from "./measure.mjs";
import { BIN, place, succeeded } from "./place.mjs";

async function serverWith(skills, runs) {
  const names = Array.from({ length: skills }, (_, at) => `text-${at}`);
  const here = place(
    Object.fromEntries(
      names.map((name) => [`skills/${name}/SKILL.md`, `---\nname: ${name}\ndescription: A text to follow.\n---\nText`]),
    ),
  );
  const runtime = await here.runtime();
  for (let at = 0; at < runs; at++) succeeded(await runtime.run(names[at % 20]));
  await runtime.close();
  const child = spawn(process.execPath, [BIN, "serve", "--json", "--port", "0"], {
    cwd: here.workspace,
    env: { ...process.env, SKILLCELL_HOME: here.home, SKILLCELL_TOKEN: undefined },
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => child.kill());
  return { child, ...JSON.parse((await once(child.stdout, "data"))[0]) };
}

/** From the start of a navigation in Chromium until the first skill or run is on the page. */
export async function consolePages() {
  const [small, large] = [await serverWith(20, 100), await serverWith(2000, 100_000)];
  const browser = await launchBrowser();
  const page = await browser.newPage({ viewport: WIDTHS.wide });
  for (const [name, path, selector] of [
    ["catalog", "/", ".skill-card"],
    ["runs page", "/console/runs", "tbody tr"],
  ]) {
    const times = { small: [], large: [] };
    const open =
      ({ url, token }, into) =>
      async () => {
        await page.goto("about:blank");
        await page.goto(`${url}${path}#token=${token}`, { waitUntil: "commit" });
        const shown = await page.waitForFunction(
          (wanted) => document.querySelector(wanted) && performance.now(),
          selector,
        );
        into.push(await shown.jsonValue());
      };
    await interleave(15, { small: open(small, times.small), large: open(large, times.large) });
    compare(
      `The console's ${name} with 2,000 skills and 100,000 runs, against 20 and 100`,
      median(times.large),
      median(times.small),
      { most: 2 },
    );
  }
  await page.goto("about:blank");
  await page.goto(small.link);
  await page.locator(".skill-card").first().waitFor();
  const sizes = await page.evaluate(() =>
    performance
      .getEntriesByType("resource")
      .flatMap(({ name, encodedBodySize }) => (name.endsWith(".js") ? [encodedBodySize] : [])),
  );
  compare(
    "Its first page's compressed script, against the budget",
    sizes.reduce((sum, size) => sum + size) / 1000,
    200,
    { most: 1, unit: "KB" },
  );
  await browser.close();
  for (const { child } of [small, large]) child.kill();
}
