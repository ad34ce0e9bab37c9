import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { create } from "tar";
import { onTestFinished } from "vitest";
import { serve } from "../../support/server.js";
import { BIN, World } from "../../support/world.js";

/**
 * The code of a server with no dependencies. `tools` gives each tool's description. A call answers with the content of the
 * file `path`, or else with the server's version, arguments and `KEY`. `start` runs first.
 */
export function serverCode(version, tools = { show: "Shows things." }, start = "") {
  return `#!/usr/bin/env node
const fs = require("node:fs");
${start}
const tools = Object.entries(${JSON.stringify(tools)}).map(([name, description]) => ({ name, description, inputSchema: { type: "object" } }));
const show = ({ path } = {}) => {
  try { return path ? fs.readFileSync(path, "utf8") : ["${version}", ...process.argv.slice(2), process.env.KEY].join(" ").trim(); }
  catch (error) { return error.code; }
};
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "test", version: "${version}" } }),
    "tools/list": () => ({ tools }),
    "tools/call": () => ({ content: [{ type: "text", text: show(params.arguments) }] }),
  }[method]?.();
  const answer = result ? { result } : { error: { code: -32601, message: "Unknown method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});`;
}

/** An npm registry on loopback. Each package has one command, and an install script that would fail. */
export async function registry() {
  const [packages, archives, shelf] = [{}, {}, new World()];
  const { origin, requests } = await serve(({ url }, response) => {
    const name = decodeURIComponent(url.slice(1));
    if (!packages[name] && !archives[url]) return response.writeHead(404).end("{}");
    response.end(archives[url] ?? JSON.stringify({ name, ...packages[name] }));
  });
  const publish = (name, version, code = serverCode(version), daysOld = 30) => {
    const manifest = { name, version, bin: { serve: "index.js" }, scripts: { postinstall: "exit 1" } };
    shelf.write({ "package/package.json": manifest, "package/index.js": code });
    create({ sync: true, gzip: true, cwd: shelf.workspace, file: shelf.path("a.tgz") }, ["package"]);
    const [path, bytes] = [`/${name}/-/${name.split("/").at(-1)}-${version}.tgz`, readFileSync(shelf.path("a.tgz"))];
    const integrity = `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
    archives[path] = bytes;
    const { versions, time } = packages[name] ?? {};
    packages[name] = {
      "dist-tags": { latest: version },
      versions: { ...versions, [version]: { ...manifest, dist: { tarball: origin + path, integrity } } },
      time: { ...time, [version]: new Date(Date.now() - daysOld * 86_400_000).toISOString() },
    };
  };
  return {
    origin,
    requests,
    publish,
    worldOf: (files) => new World({ "../user/.npmrc": `registry=${origin}/`, ...files }),
  };
}

/** Starts an entry as an agent does, with `skillcell` on the PATH unless `env` has another. `call` returns a tool's text. */
export async function connect(world, entry, { cwd = world.workspace, env = {} } = {}) {
  const bin = join(world.root, "bin");
  if (mkdirSync(bin, { recursive: true })) symlinkSync(BIN, join(bin, "skillcell"));
  const transport = new StdioClientTransport({
    command: entry.command,
    args: entry.args,
    cwd,
    env: { ...world.env({ PATH: bin + delimiter + process.env.PATH }), ...env, ...entry.env },
    stderr: "ignore",
  });
  const client = new Client({ name: "test", version: "1.0.0" }, { versionNegotiation: { mode: "legacy" } });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const call = async (name, input = {}) =>
    (await client.callTool({ name, arguments: input })).content.map(({ text }) => text).join("\n");
  return { client, call };
}

export const entriesOf = (world, file = ".mcp.json") => JSON.parse(world.read(file)).mcpServers;
