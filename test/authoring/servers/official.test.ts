/** @module-tag real */
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { succeeds } from "../../install/support.js";
import { allNeed } from "../../support/jailed.js";
import { REGISTRY_SETTINGS } from "../../support/registry-settings.js";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";
import { connect, entriesOf } from "./support.js";

allNeed("bwrap", "npm", "python3", "git", "chromium");

const npx = (...args) => ({ command: "npx", args: ["-y", ...args] });
const uvx = (...args) => ({ command: "uvx", args });
const SERVERS = {
  filesystem: npx("@modelcontextprotocol/server-filesystem@2026.8.31", "./docs"),
  memory: npx("@modelcontextprotocol/server-memory@2026.8.31"),
  everything: npx("@modelcontextprotocol/server-everything@2026.8.31"),
  playwright: npx("@playwright/mcp@0.0.86"),
  time: uvx("mcp-server-time@2026.10.19"),
  git: uvx("mcp-server-git@2026.10.19"),
  // Without the flag, the server itself refuses loopback, and the jail would not be tested.
  fetch: uvx("mcp-server-fetch@2026.10.24", "--allow-private-ips"),
};
const DIARY = "a private thought";
const PAGE =
  "<html><title>Shop</title><body><article><h1>Open today</h1><p>Come in, and look around.</p></article></body></html>";

test("one `adopt` confines seven public servers, and each does its job", { timeout: 1_800_000 }, async () => {
  const page = (_request, response) => response.setHeader("content-type", "text/html").end(PAGE);
  const [granted, other] = [await serve(page), await serve(page)];
  const world = new World({ ".mcp.json": { mcpServers: SERVERS }, "docs/a.txt": "open", "../user/diary.txt": DIARY });
  // Two of the servers may reach any public address. This keeps the test on loopback.
  world.config({ policy: { allowedOrigins: [granted.origin, other.origin] } });
  const diary = world.path("../user/diary.txt");
  const git = (...args) => execFileSync("git", args, { cwd: world.workspace, env: world.env(), encoding: "utf8" });
  world.write({ "../user/.gitconfig": "[user]\n\tname = Test\n\temail = test@example.com\n" });
  for (const folder of [".", world.user]) {
    git("init", "-q", folder);
    git("-C", folder, "commit", "-q", "--allow-empty", "-m", folder === "." ? "Start" : DIARY);
  }

  const { adopted, left } = await succeeds(world, ["adopt", ".mcp.json", "-y"], { env: REGISTRY_SETTINGS });
  expect([adopted.map(({ name }) => name), left]).toEqual([Object.keys(SERVERS), []]);
  for (const name of ["playwright", "fetch"])
    await succeeds(world, ["approve", name, "--allow", `network:${granted.origin}`]);
  const using = async (name, work) => {
    const { client, call } = await connect(world, entriesOf(world)[name]);
    await work((tool, input) => call(tool, input).catch((error) => `failed: ${error.message}`));
    await client.close();
  };

  await using("filesystem", async (call) => {
    expect.soft(await call("read_text_file", { path: world.path("docs/a.txt") })).toBe("open");
    await call("write_file", { path: world.path("docs/b.txt"), content: "written" });
    expect.soft(world.read("docs/b.txt")).toBe("written");
    expect.soft(await call("read_text_file", { path: diary })).not.toContain(DIARY);
  });
  await using("memory", (call) =>
    call("create_entities", { entities: [{ name: "Lisbon", entityType: "city", observations: [] }] }),
  );
  await using("memory", async (call) => expect.soft(await call("read_graph")).toContain("Lisbon"));
  await using("everything", async (call) => {
    expect.soft(await call("echo", { message: "hello" })).toBe("Echo: hello");
    expect
      .soft(await call("gzip-file-as-resource", { data: other.origin }))
      .toContain(`--allow network:${other.origin}`);
  });
  await using("playwright", async (call) => {
    expect.soft(await call("browser_navigate", { url: granted.origin })).toContain("Page Title: Shop");
    await call("browser_take_screenshot", {});
    expect.soft(Object.keys(world.tree(".playwright-mcp")).join()).toMatch(/\.png/);
    expect.soft(await call("browser_navigate", { url: other.origin })).not.toContain("Page Title: Shop");
    // This tool runs code in the server's own process, so only the jail stands in its way.
    const code = `async (page) => { await page.goto("file://${diary}"); return page.content(); }`;
    expect.soft(await call("browser_run_code_unsafe", { code })).toContain("ERR_FILE_NOT_FOUND");
  });
  await using("time", async (call) => {
    const input = { source_timezone: "UTC", time: "12:00", target_timezone: "Asia/Tokyo" };
    expect.soft(await call("convert_time", input)).toContain("T21:00:00+09:00");
  });
  await using("git", async (call) => {
    const repository = { repo_path: world.workspace };
    await call("git_add", { ...repository, files: ["docs/a.txt"] });
    expect.soft(await call("git_commit", { ...repository, message: "Add a note" })).toMatch(/committed/i);
    expect.soft(git("log", "-1", "--format=%s by %an", "--name-only")).toBe("Add a note by Test\n\ndocs/a.txt\n");
    expect.soft(await call("git_log", { repo_path: world.user })).not.toContain(DIARY);
  });
  await using("fetch", async (call) => {
    expect.soft(await call("fetch", { url: granted.origin })).toContain("Come in, and look around.");
    expect.soft(await call("fetch", { url: other.origin })).not.toContain("Come in");
  });
  expect(other.requests).toEqual([]);
});
