/** @module-tag real */
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Objm } from "@nats-io/obj";
import { expect, test } from "vitest";
import { World } from "../support/world.js";
import { bareClient, natsServer, startWorker } from "../transports/nats/support.js";
import { addCaller, mcpClient, served } from "../transports/support.js";
import { CSV, chartOf, client, form, PATH, pdfOf, ReportWorld, reportFiles, stored, taking } from "./support.js";

/** The subjects that `docs/nats.md` lists for a client with a bucket of its own. */
function clientNamed(user) {
  const stream = `OBJ_skillcell-${user}`;
  const publish = ["skillcell.call.>", `$O.skillcell-${user}.>`, "$JS.API.INFO", `$JS.FC.${stream}.>`];
  publish.push(`$JS.API.*.*.${stream}`, `$JS.API.*.*.${stream}.>`, `$JS.API.STREAM.MSG.GET.${stream}`);
  return { user, password: "x", permissions: { publish, subscribe: [`_INBOX_${user}.>`] } };
}

async function reportWorker(url, world = new ReportWorld(), ...more) {
  await world.cli(["approve", "report", ...more]);
  await startWorker(world, url);
  return world;
}

test("a NATS client sends a CSV and gets a chart and a PDF through its own bucket, which a second cannot read", async (context) => {
  const users = [{ user: "worker", password: "x" }, clientNamed("ann"), clientNamed("bob")];
  const { url } = await natsServer(context, ["--jetstream"], JSON.stringify({ authorization: { users } }, null, 1));
  const world = await reportWorker(url.replace("//", "//worker:x@"));
  const [ann, bob] = await Promise.all(
    ["ann", "bob"].map((user) => bareClient(url, { user, pass: "x", inboxPrefix: `_INBOX_${user}` })),
  );
  const bucket = await new Objm(ann.connection).create("skillcell-ann");
  const [object, gone, linked] = [randomUUID(), randomUUID(), randomUUID()];
  await bucket.putBlob({ name: object }, CSV);
  const request = { bucket: "skillcell-ann", files: [{ field: "csv", name: "sales.csv", object }] };
  const { files } = await ann.call("report", request);
  expect(files).toMatchObject(reportFiles());
  expect(Buffer.from(await bucket.getBlob(files[0].object))).toEqual(chartOf(CSV));
  expect(Buffer.from(await bucket.getBlob(files[1].object))).toEqual(pdfOf(CSV));
  const peek = async () => (await new Objm(bob.connection).open("skillcell-ann", false)).getBlob(files[1].object);
  await expect(peek()).rejects.toThrow(/permissions violation/i);
  expect([stored(world, "uploads"), stored(world, "files")]).toEqual([[], []]);

  await bucket.putBlob({ name: "sales.csv" }, CSV);
  const guessed = await bob.call("report", { ...request, files: [{ field: "csv", object: "sales.csv" }] });
  expect(guessed.error).toMatchObject({ code: "usage", message: expect.stringContaining("random UUID") });
  expect((await ann.call("report", { ...request, bucket: "other" })).error.code).toBe("usage");
  expect((await ann.call("report", { ...request, files: [{ field: "csv", object: gone }] })).error.code).toBe(
    "not_found",
  );
  await bucket.link(linked, await bucket.info(object));
  expect((await ann.call("report", { ...request, files: [{ field: "csv", object: linked }] })).error.code).toBe(
    "not_found",
  );
  const unsent = await ann.call("report", { input: { csv: `data:;base64,${CSV.toString("base64")}` } });
  expect(unsent.files).toEqual(reportFiles().map((file) => ({ ...file, skill: "report" })));
  world.config({ files: { maxSize: "10B" } });
  await expect.poll(async () => (await ann.call("report", request)).error?.details.limit).toBe("files");
});

test("files pass through a gateway and from worker to worker, and none stays in the bucket", async (context) => {
  const { url } = await natsServer(context, ["--jetstream"]);
  await reportWorker(url);
  const outer = new World().skill("outer", "return context.call('report', input)", {
    input: taking({ csv: PATH }),
    permissions: ["skill:report"],
  });
  await outer.cli(["approve", "outer"]);
  await startWorker(outer, url);
  const gateway = new World();
  const tokens = [
    await addCaller(gateway, "ann", "--skills", "*"),
    await addCaller(gateway, "bob", "--skills", "outer"),
  ];
  const server = await served(gateway, ["--nats", url]);
  const [ann, bob] = tokens.map((token) => client(server.url, token));
  const sales = () => form({}, ["csv", "sales.csv", CSV]);
  for (const skill of ["report", "outer"]) {
    const { run, files, error } = await ann.send(skill, sales());
    expect([error, files]).toEqual([undefined, reportFiles()]);
    expect(await ann.bytes(run.id, "out/chart.png")).toEqual(chartOf(CSV));
    expect(await ann.bytes(run.id, "out/report.pdf")).toEqual(pdfOf(CSV));
    expect((await bob.get(run.id, "out/report.pdf")).status).toBe(404);
  }
  const restricted = await bob.send("outer", sales());
  expect([restricted.ok, restricted.files]).toEqual([true, undefined]);
  const agent = await mcpClient(gateway, { url: server.url, token: tokens[0] });
  const { content } = await agent.callTool({
    name: "report",
    arguments: { csv: `data:;base64,${CSV.toString("base64")}` },
  });
  expect(content[1].data).toBe(chartOf(CSV).toString("base64"));
  const bucket = await new Objm((await bareClient(url)).connection).open("skillcell-payloads");
  expect(await bucket.list()).toEqual([]);
});

test("without JetStream an upload is refused, and a call's files are counted as left out", async (context) => {
  const { url } = await natsServer(context);
  await reportWorker(url, new ReportWorld().write({ "out/in.csv": CSV }));
  const { url: address, execute } = await served(new World(), ["--nats", url]);
  const sent = await client(address, "the-operators-token").send("report", form({}, ["csv", "a.csv", CSV]));
  expect(sent.error).toMatchObject({ code: "requirement_missing", hint: expect.stringContaining("--jetstream") });
  expect((await execute("report", { csv: "out/in.csv" })).body).toMatchObject({ ok: true, filesLeftOut: 2 });
});

test("a worker that starts removes the uploads that no running call has", async (context) => {
  const { url } = await natsServer(context, []);
  const world = new ReportWorld();
  const left = join(world.home, "uploads", "left");
  mkdirSync(join(left, "files"), { recursive: true });
  writeFileSync(join(left, "run"), randomUUID());
  await reportWorker(url, world);
  await expect.poll(() => stored(world, "uploads")).toEqual([]);
});
