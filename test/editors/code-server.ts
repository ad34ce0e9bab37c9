import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { descendants, stillAlive } from "../support/processes.js";
import { BIN, CHECKOUT } from "../support/world.js";

export const onPath = (program) =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);

const SETTINGS = {
  "security.workspace.trust.startupPrompt": "never",
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.reduceMotion": "on",
  "telemetry.telemetryLevel": "off",
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "json.schemaDownload.enable": false,
  "typescript.disableAutomaticTypeAcquisition": true,
  "git.enabled": false,
  "remote.autoForwardPorts": false,
  "files.autoSave": "off",
  "editor.wordBasedSuggestions": "off",
};

/** Builds the `.vsix`, installs it in code-server, and opens the workspace. `../started` lists each run of `skillcell`. */
export async function openEditor(world) {
  world.write({
    "../bin/skillcell": `#!/bin/sh\necho "$@" >> "${world.path("../started")}"\nexec "${process.execPath}" "${BIN}" "$@"\n`,
    "../started": "",
    "../editor/User/settings.json": SETTINGS,
    "../editor/Machine/settings.json": { "skillcell.path": world.path("../bin/skillcell") },
  });
  chmodSync(world.path("../bin/skillcell"), 0o755);
  const program = onPath("code-server");
  const PATH = [dirname(program), process.env.PATH].join(delimiter);
  const options = { env: world.env({ PATH, EXTENSIONS_GALLERY: "{}" }) };
  const flags = [
    ...["--user-data-dir", world.path("../editor"), "--extensions-dir", world.path("../extensions")],
    ...["--disable-telemetry", "--disable-update-check"],
  ];
  const vsix = world.path("../skillcell.vsix");
  execFileSync(process.execPath, [join(CHECKOUT, "editors/vscode/build.mjs"), vsix]);
  execFileSync(program, [...flags, "--install-extension", vsix], options);

  const server = spawn(program, [...flags, "--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-proxy"], options);
  onTestFinished(async () => {
    const all = descendants(server.pid);
    server.kill("SIGKILL");
    for (const { pid } of stillAlive(all)) spawn("kill", ["-9", String(pid)]);
    await once(server, "close");
  });
  let said = "";
  server.stdout.on("data", (text) => (said += text));
  server.stderr.resume();
  const browser = await chromium.launch({
    executablePath: onPath("chromium"),
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  onTestFinished(() => browser.close());
  const address = /http:\/\/127\.0\.0\.1:\d+/;
  await expect.poll(() => said, { timeout: 60_000 }).toMatch(address);
  const [url] = address.exec(said);
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  page.setDefaultTimeout(60_000);
  await page.goto(`${url}/?folder=${world.workspace}`);
  await page.getByRole("treeitem").first().waitFor();

  const pick = async (label, typed = label) => {
    await page.locator(".quick-input-box input").fill(typed);
    await page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click();
  };
  return {
    page,
    pick,
    shows: (selector, text) => page.locator(selector, { hasText: text }).first().waitFor(),
    async command(title) {
      await page.keyboard.press("F1");
      await pick(title, `>${title}`);
    },
    async open(name) {
      await page.locator(".explorer-folders-view").getByRole("treeitem", { name }).click();
      await page.locator(`.monaco-editor[data-uri$="${name}"] .view-line`).first().click();
    },
  };
}
