import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, relative, sep } from "node:path";
import { json } from "node:stream/consumers";
import { Browser } from "./browser.mjs";
import { Failure } from "./failure.mjs";
import { Page } from "./page.mjs";

/** @typedef {{ url: string, path: string, selector?: string, width: number, height: number, wait_ms: number }} Input */

/** @param {Input} input */
function check({ url, path }) {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new Failure("invalid_url", "`url` is not an HTTP URL.", {
      hint: "Write it in full, such as `https://example.com/page`.",
    });
  }
  // Outside the workspace, a write could go to the jail's own `/tmp` and be lost without an error.
  const fromWorkspace = relative(".", path);
  if (fromWorkspace.startsWith(`..${sep}`) || isAbsolute(fromWorkspace))
    throw new Failure("invalid_path", "`path` is outside the workspace.", { hint: "`--workspace` chooses another." });
}

/**
 * @param {Page} page
 * @param {Input} input
 */
async function photograph(page, { url, selector, wait_ms }) {
  const signal = AbortSignal.timeout(wait_ms);
  let late = new Failure("load_timeout", `The page did not load in ${wait_ms} ms.`, { retryable: true });
  async function wait() {
    await page.load(url, signal);
    late = new Failure("selector_timeout", `Nothing visible matched \`${selector}\` in ${wait_ms} ms.`);
    if (selector) await page.waitFor(selector, signal);
  }
  await Promise.race([once(signal, "abort").then(() => Promise.reject(late)), wait()]).catch((error) => {
    throw signal.aborted ? late : error;
  });
  return page.photograph();
}

/**
 * @param {string} path
 * @param {Buffer} png
 */
function save(path, png) {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, png);
  } catch (error) {
    throw new Failure("invalid_path", `Cannot write \`${path}\`: ${error instanceof Error ? error.message : error}.`);
  }
}

/** @param {Input} input */
async function execute(input) {
  check(input);
  const browser = new Browser();
  try {
    const page = new Page(browser);
    await page.open(input);
    const { png, url, title } = await photograph(page, input);
    save(input.path, png);
    return { path: input.path, url, title, status: page.response?.status, blocked: [...page.blocked].sort() };
  } finally {
    await browser.close();
  }
}

try {
  console.log(JSON.stringify(await execute(/** @type {Input} */ (await json(process.stdin)))));
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  console.log(JSON.stringify({ error: error.error }));
  process.exitCode = 1;
}
