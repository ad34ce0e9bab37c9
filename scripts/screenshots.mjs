/* Writes the README's picture of the console. Given a folder, it writes every page there, in both themes and widths. */
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { launchBrowser, WIDTHS } from "./console/browser.mjs";
import { DIFF, pagesOf, startDemo } from "./console/demo.mjs";

const folder = process.argv[2];
const demo = await startDemo(40);
const browser = await launchBrowser();

async function tryDiff(page) {
  await page.goto(`${demo.url}/skills/git-diff-analyzer/test`);
  await page.getByLabel("diff_output").fill(DIFF);
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.getByText("hardcoded_password").waitFor();
}

async function shootAll(page) {
  async function shoot(name) {
    for (const [width, viewport] of Object.entries(WIDTHS)) {
      await page.setViewportSize(viewport);
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
        await page.screenshot({ path: join(folder, `${name}-${width}-${colorScheme}.png`), fullPage: true });
      }
    }
  }
  await shoot("tried");
  for (const [name, [path, text]] of Object.entries(pagesOf(demo))) {
    await page.goto(demo.url + path);
    await page.getByText(text).first().waitFor();
    await shoot(name);
  }
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Link or token").waitFor();
  await shoot("sign-in");
}

try {
  const page = await browser.newPage({ viewport: WIDTHS.wide, deviceScaleFactor: folder ? 1 : 1.5, locale: "en-GB" });
  page.on("pageerror", console.error);
  await page.goto(demo.link);
  await tryDiff(page);
  if (folder) await shootAll(page);
  else await page.screenshot({ path: fileURLToPath(new URL("../docs/console.png", import.meta.url)) });
} finally {
  await browser.close();
  await demo.stop();
}
