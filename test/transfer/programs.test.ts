/** @module-tag real */
import { createHash, randomBytes } from "node:crypto";
import { createReadStream, openAsBlob, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { needsOverlay, withoutOverlays } from "../runners/exec/support.js";
import { allNeed } from "../support/jailed.js";
import { needs } from "../support/processes.js";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";
import { natsServer, startWorker } from "../transports/nats/support.js";
import { addCaller, mcpClient, OPERATOR, served } from "../transports/support.js";
import { client, form, PATH, sha256, stored, taking } from "./support.js";

allNeed("bwrap");

const MB = 2 ** 20;

async function shellWorld(line, permissions = ["fs-write"]) {
  const command = ["sh", "-c", line, "sh", "{{ input.file }}"];
  const world = new World({
    "skills/tool/skill.yaml": {
      name: "tool",
      command,
      protocol: "text",
      input: taking({ file: PATH }),
      permissions,
      limits: { timeout: "2m" },
    },
  });
  await world.cli(["approve", "tool"]);
  return world;
}

const withFile = (content) => ({ files: { file: { name: "a b.txt", content } } });

test("a program with no permission reads its upload, and sees nothing else of the home folder", async () => {
  const world = await shellWorld('cat "$1"; echo x > "$1" || echo " refused"; ls "${1%/uploads/*}"', []);
  expect(await world.output("tool", {}, withFile("sent"))).toMatch(/^sent refused\nuploads\n?$/);
});

test("a program's run is not replayed without its upload", async () => {
  const world = await shellWorld('cat "$1"', []);
  const runtime = await world.runtime();
  const { run } = await runtime.run("tool", {}, { ...withFile("sent"), record: true });
  await runtime.close();
  expect((await world.json(["runs", "replay", run.id, "--yes"])).error).toMatchObject({
    code: "requirement_missing",
    message: expect.stringContaining("needs its uploads"),
  });
});

test.for(["staged", "direct"])(
  "a program's %s writes come back, beside its upload too, and no link does",
  async (kind, context) => {
    const world = await shellWorld(
      'tr a-z A-Z < "$1" > "$1.up"; cp "$1" copy.txt; ln -s /etc/passwd link.txt; echo "$1.up"',
      ["fs-write:..", "fs-write"],
    );
    if (kind === "direct") withoutOverlays(context, world);
    else needsOverlay(context);
    const { files, error } = await world.run("tool", {}, withFile("sent"));
    expect([error, files.map(({ path, size }) => [path.split("/").at(-1), size])]).toEqual([
      undefined,
      [
        ["a b.txt.up", 4],
        ["copy.txt", 4],
      ],
    ]);
    expect(stored(world, "uploads")).toEqual([]);
  },
);

test("callers whose programs cannot stage take turns, and each gets its own file", async (context) => {
  const world = await shellWorld('cp "$1" same.txt; sleep 0.3; printf same.txt');
  withoutOverlays(context, world);
  const results = await Promise.all(
    ["ann", "bob"].map((caller) => world.run("tool", {}, { ...withFile(caller), caller })),
  );
  expect(results.map(({ files }) => files?.map((file) => file.sha256))).toEqual([[sha256("ann")], [sha256("bob")]]);
});

test("a log that a program adds to is not given to a second caller", async (context) => {
  needsOverlay(context);
  const world = await shellWorld('cat "$1" >> log.txt; printf log.txt');
  const add = (caller) => world.run("tool", {}, { ...withFile(`${caller}\n`), caller });
  const [first, second] = [await add("ann"), await add("bob")];
  expect([first.files.length, second.files, second.filesLeftOut]).toEqual([1, undefined, 1]);
  expect(world.read("log.txt")).toBe("ann\nbob\n");
});

test("a program's own state file, which nothing names, is not given to a second caller", async (context) => {
  needsOverlay(context);
  const world = await shellWorld('old=$(gzip -dc state.gz); { echo "$old"; cat "$1"; } | gzip > state.gz; printf done');
  const add = (caller) => world.run("tool", {}, { ...withFile(caller), caller });
  const [first, second, third] = [await add("ann"), await add("bob"), await add("bob")];
  expect([first.files.length, second.files, second.filesLeftOut, third.files]).toEqual([1, undefined, 1, undefined]);
});

test("a file that two callers' programs write directly at once is given to neither", async () => {
  const world = await shellWorld(
    'cp "$1" same.txt; touch "at-$(cat "$1")"; until [ -e at-ann ] && [ -e at-bob ]; do sleep 0.05; done; printf same.txt',
  );
  await world.cli(["approve", "tool", "--writes", "direct"]);
  const results = await Promise.all(
    ["ann", "bob"].map((caller) => world.run("tool", {}, { ...withFile(caller), caller })),
  );
  for (const { ok, files, filesLeftOut } of results)
    expect([ok, files, filesLeftOut > 0]).toEqual([true, undefined, true]);
});

test("two callers take a screenshot under the default name at once, and each gets its own", async (context) => {
  needs(context, "chromium");
  const site = await serve((_request, response) =>
    response.setHeader("content-type", "text/html").end("<h1>A page</h1>"),
  );
  const world = new World().config({ policy: { allowedOrigins: [site.origin] } });
  await world.cli(["approve", "web-screenshot", "--allow", `network:${site.origin}`]);
  const tokens = [await addCaller(world, "ann", "--skills", "*"), await addCaller(world, "bob", "--skills", "*")];
  const { url } = await served(world);
  async function widthFor(token, width) {
    const { send, bytes } = client(url, token);
    const { run, error } = await send("web-screenshot", JSON.stringify({ url: site.origin, width }));
    return error ?? (await bytes(run.id, "screenshot.png")).readUInt32BE(16);
  }
  expect(await Promise.all([widthFor(tokens[0], 600), widthFor(tokens[1], 700)])).toEqual([600, 700]);
});

/** The most memory that a process has had so far. */
const peakOf = ({ child }) =>
  Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) * 1024;

async function hashOf(chunks) {
  const hash = createHash("sha256");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

async function largeFile(world) {
  const path = world.path("../large.bin");
  await writeFile(
    path,
    (function* () {
      for (let count = 0; count < 200; count++) yield randomBytes(MB);
    })(),
  );
  return { path, sha256: await hashOf(createReadStream(path)) };
}

/** Sends 200 MB through `cp`, and checks how much each process grows. Garbage that waits for collection takes about 60 MB. */
async function passLargeFile(world, server, processes, token = OPERATOR) {
  const { send, get } = client(server.url, token);
  const large = await largeFile(world);
  expect((await send("tool", form({}, ["file", "small", "small"]))).status).toBe(200);
  const before = processes.map(peakOf);
  const body = new FormData();
  body.append("file", await openAsBlob(large.path), "large.bin");
  const { run, files } = await send("tool", body);
  expect(files).toMatchObject([{ path: "copy.bin", size: 200 * MB, sha256: large.sha256 }]);
  const response = await get(run.id, "copy.bin");
  // A server that ignored a slow reader would take the whole file into memory meanwhile.
  await new Promise((end) => setTimeout(end, 1000));
  expect(await hashOf(response.body)).toBe(large.sha256);
  const growth = processes.map((each, at) => Math.round((peakOf(each) - before[at]) / MB));
  expect(Math.max(...growth)).toBeLessThan(100);
  return { run, large, before };
}

test("200 MB goes in and out over HTTP, and out over MCP, with flat memory", async (context) => {
  needsOverlay(context);
  const world = await shellWorld('cp "$1" copy.bin');
  const token = await addCaller(world, "ann", "--skills", "tool");
  const server = await served(world);
  const agent = await mcpClient(world, { url: server.url, token });
  const { run, large, before } = await passLargeFile(world, server, [server], token);
  const uri = `skillcell://runs/${run.id}/files/copy.bin`;
  await expect(agent.readResource({ uri })).rejects.toThrow("`?part=1` to `?part=50`");
  async function* parts() {
    for (let part = 1; part <= 50; part++)
      yield Buffer.from((await agent.readResource({ uri: `${uri}?part=${part}` })).contents[0].blob, "base64");
  }
  expect(await hashOf(parts())).toBe(large.sha256);
  expect(peakOf(server) - before[0]).toBeLessThan(180 * MB);
});

test("200 MB goes to a worker and back through NATS with flat memory", async (context) => {
  needsOverlay(context);
  const { url } = await natsServer(context, ["--jetstream"]);
  const world = await shellWorld('cp "$1" copy.bin');
  const worker = await startWorker(world, url);
  const gateway = await served(new World(), ["--nats", url]);
  await passLargeFile(world, gateway, [gateway, worker]);
});

test("200 MB goes in and out through the API as streams", async (context) => {
  needsOverlay(context);
  const world = await shellWorld('cp "$1" copy.bin');
  const [large, runtime] = [await largeFile(world), await world.runtime()];
  const { run } = await runtime.run("tool", {}, withFile(createReadStream(large.path)));
  expect(await hashOf(await runtime.openFile(run.id, "copy.bin"))).toBe(large.sha256);
});
