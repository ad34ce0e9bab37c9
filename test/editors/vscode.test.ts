/** @module-tag real */
import { expect, test, vi } from "vitest";
import { World } from "../support/world.js";
import { onPath, openEditor } from "./code-server.js";

const SHOUT = {
  permissions: ["dns"],
  input: {
    type: "object",
    properties: { text: { type: "string" }, times: { type: "integer" } },
    required: ["text", "times"],
  },
};

/** Another extension, which calls ours and writes down what it got. */
const CALLER = {
  "../extensions/test.caller-1.0.0/package.json": {
    ...{ name: "caller", publisher: "test", version: "1.0.0", engines: { vscode: "^1.101.0" }, main: "main.js" },
    capabilities: { untrustedWorkspaces: { supported: true } },
    contributes: { commands: [{ command: "caller.call", title: "Call Skills" }] },
  },
  "../extensions/test.caller-1.0.0/main.js": `
    const { commands, window } = require("vscode");
    const execute = (...args) => commands.executeCommand("skillcell.execute", ...args);
    exports.activate = () => commands.registerCommand("caller.call", async () => {
      const results = await Promise.all([
        execute("markdown-preview", { markdown: "é" }), execute("slow", {}, { timeout: 500 }), execute("--help"),
      ]);
      window.showInformationMessage("Got " + results.map((each) => each.ok ? each.output.html.trim() : each.error.code));
    });`,
};

test("in a real editor, the extension waits for trust, lists skills, runs one, and helps to write a workflow", async (context) => {
  for (const program of ["code-server", "chromium"]) if (!onPath(program)) context.skip(`needs \`${program}\``);
  const world = new World({
    ...CALLER,
    "notes.md": "# Notes\nsay héllo\n",
    "flow.yaml": "steps:\n  - skill: markdown-preview\n    input:\n      markdown: hi\n      ",
  })
    .skill(
      "shout",
      'return { said: input.text.toUpperCase().repeat(input.times), file: "notes.md", line: 2, message: "Too quiet." }',
      SHOUT,
    )
    .skill("slow", "await new Promise((end) => setTimeout(end, 25_000))")
    .skill("newcomer", "return 1", {}, "../source");
  world.write({
    ".vscode/settings.json": { "skillcell.path": world.path("chosen-by-the-workspace") },
  });
  const { page, pick, shows, command, open } = await openEditor(world);
  const row = (name) => page.getByRole("treeitem", { name }).waitFor();
  await page.getByRole("button", { name: "Skills Section" }).click();
  await shows(".welcome-view", "runs nothing");
  await open("flow.yaml");
  await command("Call Skills");
  await shows(".notification-list-item", "Got untrusted,untrusted,untrusted");
  expect(world.read("../started")).toBe("");

  await page.getByRole("button", { name: "Manage Workspace Trust" }).click();
  await page
    .getByRole("button", { name: /^Trust\b/ })
    .first()
    .click();
  await row("shout, needs approval");
  await page
    .locator(".monaco-modal-editor-block")
    .getByRole("button", { name: /^Close/ })
    .first()
    .click();
  await world.cli(["add", "../source/newcomer", "--yes"]);
  await row("newcomer, ready");
  await command("Call Skills");
  await shows(".notification-list-item", "Got <p>é</p>,timeout,not_found");

  await open("notes.md");
  for (const key of ["Control+Home", "ArrowDown", "Shift+End", "Shift+F10"]) await page.keyboard.press(key);
  await page.getByRole("menuitem", { name: "Run Skill on Selection" }).hover();
  await page.keyboard.press("Enter");
  await shows(".quick-input-list", "shout");
  await pick("shout");
  await shows(".quick-input-title", "shout: times");
  await page.keyboard.type("2\n");
  await shows(".monaco-dialog-box", "look up");
  await page.locator(".monaco-dialog-box").getByRole("button", { name: "Approve", exact: true }).click();
  await shows(".editor-group-container:not(.active) .view-line", /SAY\sHÉLLOSAY\sHÉLLO/);
  await row("shout, ready");
  await command("View: Focus Problems");
  await row(/Too quiet.* line 2/);

  await open("flow.yaml");
  await page.keyboard.press("Control+End");
  await page.keyboard.type("markdwon: x");
  await row(/Error.*has no field `markdwon`.* line 5/);

  for (const key of ["Shift+ArrowUp", "Shift+Home", "Delete", "Control+Space"]) await page.keyboard.press(key);
  await shows(".suggest-widget .monaco-list-row", /markdown.*required/);
  await page.keyboard.press("Enter");
  await page.keyboard.type("typed");
  await shows(".view-line", /markdown:\styped/);
  // The editor replaces its lenses shortly after an edit, and a click on one that it has just dropped does nothing.
  await vi.waitFor(async () => {
    const question = page.locator(".quick-input-title", { hasText: "flow: input" });
    if (!(await question.isVisible())) await page.locator(".codelens-decoration").getByText("Run").click();
    await question.waitFor({ timeout: 15_000 });
  }, 90_000);
  await page.keyboard.press("Enter");
  await shows(".view-line", "<p>typed</p>");

  await open("notes.md");
  await command("Skillcell: Preview Markdown");
  await page
    .frameLocator("iframe.webview")
    .frameLocator("#active-frame")
    .getByRole("heading", { name: "Notes" })
    .waitFor();
  await command("MCP: List Servers");
  await shows(".quick-input-list", "Skillcell");
  expect(world.read("../started")).toContain("mcp --print-config vscode");
}, 300_000);
