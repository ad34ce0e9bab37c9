import { request } from "node:http";
import { basename } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Validator } from "@seriousme/openapi-schema-validator";
import { expect, test } from "vitest";
import { serve } from "../support/server.js";
import { addCaller, OPERATOR, served, until } from "../transports/support.js";
import { CSV, chartOf, client, form, pdfOf, ReportWorld, reportFiles, stored } from "./support.js";

const sales = (input?, content = CSV) => form(input, ["csv", "sales.csv", content]);

async function start(world, ...skills) {
  await world.cli(["approve", "report", ...skills]);
  const [annToken, bobToken] = [
    await addCaller(world, "ann", "--skills", "*"),
    await addCaller(world, "bob", "--skills", "report"),
  ];
  const server = await served(world);
  return {
    server,
    ann: client(server.url, annToken),
    bob: client(server.url, bobToken),
    operator: client(server.url, OPERATOR),
  };
}

/** A multipart request whose body the test writes itself. */
function opened(url, headers = {}, field = "csv") {
  const sent = request(`${url}/skills/report/execute`, {
    method: "POST",
    headers: { authorization: `Bearer ${OPERATOR}`, "content-type": "multipart/form-data; boundary=B", ...headers },
  });
  sent
    .on("error", () => sent.destroy())
    .write(`--B\r\ncontent-disposition: form-data; name="${field}"; filename="a.csv"\r\n\r\n`);
  const answer = new Promise((resolve) =>
    sent.on("response", async (response) => resolve({ ...(await json(response)), status: response.statusCode })),
  );
  return { sent, answer };
}

test("a caller uploads a CSV and downloads a chart and a PDF, which a second caller cannot", async () => {
  const page = "await context.fs.writeFile(input.name, '<script>alert(1)</script>')";
  const world = new ReportWorld().skill("page", page, { permissions: ["fs-write"] });
  const { server, ann, bob, operator } = await start(world, "page");
  const { run, files, output } = await ann.send("report", form({ title: "Q1" }, ["csv", '../März "Q1".csv', CSV]));
  expect([files, output.title, basename(output.csv)]).toEqual([reportFiles(), "Q1", 'März "Q1".csv']);
  await bob.send("report", sales({}, "another's"));
  expect(await ann.bytes(run.id, "out/chart.png")).toEqual(chartOf(CSV));
  expect(await operator.bytes(run.id, "out/report.pdf")).toEqual(pdfOf(CSV));
  expect((await bob.get(run.id, "out/report.pdf")).status).toBe(404);
  expect((await client(server.url, "none").get(run.id, "out/report.pdf")).status).toBe(401);
  expect((await (await ann.ask(`/runs/${run.id}`)).json()).files).toEqual(files);
  expect(stored(world, "uploads")).toEqual([]);

  const part = await ann.get(run.id, "out/report.pdf", { headers: { range: "bytes=1-3" } });
  expect([part.status, await part.text(), part.headers.get("content-type")]).toEqual([206, "PDF", "application/pdf"]);
  expect((await ann.get(run.id, "out/report.pdf", { headers: { range: "bytes=999999-" } })).status).toBe(416);

  for (const name of ["a.html", 'é 100% #?"\n.svg', "a.js"]) {
    const made = await ann.send("page", JSON.stringify({ name }));
    const response = await ann.get(made.run.id, name);
    expect(await response.text()).toBe("<script>alert(1)</script>");
    expect(Object.fromEntries(response.headers)).toMatchObject({
      "content-type": "application/octet-stream",
      "content-disposition": expect.stringMatching(/^attachment; /),
      "content-security-policy": "default-src 'none'; sandbox",
      "x-content-type-options": "nosniff",
    });
    expect(decodeURIComponent(response.headers.get("content-disposition").split("''")[1])).toBe(name);
  }

  const document = (await server.ask("/openapi.json")).body;
  expect(await new Validator().validate(document)).toEqual({ valid: true });
  const { requestBody, responses } = document.paths["/skills/report/execute"].post;
  expect(requestBody.content["multipart/form-data"].schema.properties.csv.format).toBe("binary");
  expect(responses[413].description).toContain("1GB");
  expect(document.paths["/runs/{id}/files/{path}"].get.responses[200]).toBeDefined();
});

test("callers that write one name at once each get their own file, and a repeat is known by its files", async () => {
  const world = new ReportWorld();
  const { ann, bob } = await start(world);
  const callers = [ann, bob, ann, bob];
  const results = await Promise.all(callers.map((each, at) => each.send("report", sales({ ms: 300 }, `csv ${at}`))));
  for (const [at, { run, error }] of results.entries()) {
    expect(error).toBeUndefined();
    expect(await callers[at].bytes(run.id, "out/chart.png")).toEqual(chartOf(Buffer.from(`csv ${at}`)));
  }

  const key = { "idempotency-key": "k" };
  const first = await ann.send("report", sales(), key);
  expect(await ann.send("report", sales(), key)).toEqual(first);
  expect((await ann.send("report", sales({}, "other"), key)).error.code).toBe("conflict");
  const { location } = await ann.send("report", sales({ ms: 50 }), { prefer: "respond-async" });
  await expect.poll(async () => (await (await ann.ask(location)).json()).files).toEqual(reportFiles());
  expect(stored(world, "uploads")).toEqual([]);
});

test("a slow call gets its file although quick calls keep writing that name", async () => {
  const code = `
    await context.fs.writeFile("note.txt", input.text);
    await new Promise((end) => setTimeout(end, input.ms));`;
  const world = new ReportWorld().skill("note", code, { permissions: ["fs-write"] });
  const { ann, operator } = await start(world, "note");
  const quick = async () => expect((await operator.send("note", form({ text: "quick", ms: 0 }))).error).toBeUndefined();
  await quick();
  let slow;
  ann.send("note", form({ text: "slow", ms: 1000 })).then((result) => (slow = result));
  while (!slow) await quick();
  expect(slow.error).toBeUndefined();
  expect(String(await ann.bytes(slow.run.id, "note.txt"))).toBe("slow");
});

test("calls that make a request and name one file take turns, so each gets its own and no request is repeated", async () => {
  const site = await serve();
  const code = `
    await context.fs.writeFile(input.path, input.text);
    await fetch("${site.origin}", { method: "POST", body: input.text });
    await new Promise((end) => setTimeout(end, 500));`;
  const world = new ReportWorld().config({ policy: { allowedOrigins: [site.origin] } }).skill("shot", code, {
    input: { type: "object", properties: { path: { type: "string", default: "shot.txt" } } },
    permissions: ["fs-write", `network:${site.origin}`],
  });
  const { ann, operator } = await start(world, "shot");
  const [callers, texts] = [
    [ann, operator, ann],
    ["a", "b", "c"],
  ];
  const results = await Promise.all(callers.map((each, at) => each.send("shot", JSON.stringify({ text: texts[at] }))));
  expect(results.map(({ error }) => error)).toEqual([undefined, undefined, undefined]);
  for (const [at, { run }] of results.entries())
    expect(String(await callers[at].bytes(run.id, "shot.txt"))).toBe(texts[at]);
  expect(site.requests.map(({ body }) => body).sort()).toEqual(texts);
});

test("the uploads of a caller's waiting calls count toward its limit, and not toward another's", async () => {
  const world = new ReportWorld({ confirm: true }).config({ files: { maxSize: "10KB" } });
  const { ann, bob } = await start(world);
  const send = (caller) => caller.send("report", sales({}, "x".repeat(10_000)));
  const waiting = [await send(ann), await send(ann), await send(ann), await send(ann)];
  expect([(await send(ann)).status, stored(world, "uploads").length]).toEqual([503, 4]);
  expect((await send(bob)).error.code).toBe("confirmation_required");
  await world.cli(["runs", "cancel", waiting[0].run.id]);
  expect((await send(ann)).error.code).toBe("confirmation_required");
});

test("a call that waits for a confirmation keeps its upload until it has run, or is dropped", async () => {
  const world = new ReportWorld({ confirm: true });
  const { ann } = await start(world);
  const url = JSON.stringify({ csv: `data:text/csv;base64,${CSV.toString("base64")}` });
  const [first, second, third] = await Promise.all([sales(), url, sales()].map((body) => ann.send("report", body)));
  await world.cli(["runs", "prune"]);
  expect(stored(world, "uploads")).toHaveLength(3);
  for (const { run } of [first, second]) {
    expect((await world.json(["runs", "confirm", run.id])).error).toBeUndefined();
    expect(await ann.bytes(run.id, "out/report.pdf")).toEqual(pdfOf(CSV));
  }
  await world.cli(["runs", "cancel", third.run.id]);
  expect(stored(world, "uploads")).toEqual([]);
});

test("an upload that is too large, malformed, stalled or abandoned is refused at once, and a slow one passes", async () => {
  const world = new ReportWorld().config({ files: { maxSize: "1MB" }, server: { requestTimeout: "1s" } });
  const { server, ann, bob } = await start(world);
  const tooLarge = { status: 413, error: { message: "The call's files are larger than 1MB." } };
  expect(await opened(server.url, { "content-length": 2 ** 31 }).answer).toMatchObject(tooLarge);
  const endless = opened(server.url);
  endless.sent.write(Buffer.alloc(2 ** 20 + 100));
  expect(await endless.answer).toMatchObject(tooLarge);

  const misnamed = opened(server.url, {}, "cvs");
  misnamed.sent.write("the first of many bytes");
  expect((await misnamed.answer).error).toMatchObject({ code: "invalid_input", details: { field: "cvs" } });

  const cut = opened(server.url);
  cut.sent.end("half a file");
  expect((await cut.answer).error.code).toBe("invalid_input");
  const stray = sales();
  stray.append("title", "not in `input`");
  const badJson = sales();
  badJson.append("input", "{");
  for (const body of [stray, badJson, form({}, ["title", "a", "a"]), form({}, ["csv", "a", "a"], ["csv", "a", "b"])])
    expect((await ann.send("report", body)).error.code).toBe("invalid_input");
  expect((await ann.send("report", "x", { "content-type": "multipart/form-data" })).error.code).toBe("invalid_input");
  expect([(await bob.send("other", sales())).status, (await ann.send("other", sales())).status]).toEqual([403, 404]);

  const [abandoned, stalled, slow] = [opened(server.url), opened(server.url), opened(server.url)];
  for (const { sent } of [abandoned, stalled]) sent.write("some bytes");
  await until(() => stored(world, "uploads").length >= 2);
  abandoned.sent.destroy();
  for (let step = 0; step < 7; step++) {
    slow.sent.write(Buffer.alloc(70_000));
    await sleep(250);
  }
  slow.sent.end("\r\n--B--\r\n");
  expect([(await stalled.answer).error.code, (await slow.answer).status]).toEqual(["timeout", 200]);
  await expect.poll(() => stored(world, "uploads")).toEqual([]);
});
