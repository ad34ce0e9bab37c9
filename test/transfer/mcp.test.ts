import { basename } from "node:path";
import { expect, test } from "vitest";
import { World } from "../support/world.js";
import { addCaller, mcpClient, served } from "../transports/support.js";
import { CSV, chartOf, pdfOf, ReportWorld, reportFiles, stored, taking } from "./support.js";

test("a caller sends a CSV as a `data:` URL, and gets an image and a link that a second caller cannot read", async () => {
  const world = new ReportWorld().skill("note", "await context.fs.writeFile(input.name, '\\ufeffé')", {
    permissions: ["fs-write"],
  });
  await world.cli(["approve", "report", "note"]);
  const tokens = [await addCaller(world, "ann", "--skills", "*"), await addCaller(world, "bob", "--skills", "*")];
  const { url } = await served(world);
  const [ann, bob] = await Promise.all([
    mcpClient(world, { url, token: tokens[0] }),
    mcpClient(world, { url, token: tokens[1], era: "modern" }),
  ]);
  const call = (csv) => ann.callTool({ name: "report", arguments: { csv } });
  const { content, structuredContent, _meta } = await call(
    `data:text/csv;name=M%C3%A4rz.csv;base64,${CSV.toString("base64")}`,
  );
  const [, image, link] = content;
  expect([basename(structuredContent.csv), _meta["skillcell/files"]]).toEqual(["März.csv", reportFiles()]);
  expect(image).toEqual({ type: "image", mimeType: "image/png", data: chartOf(CSV).toString("base64") });
  expect(link).toMatchObject({ type: "resource_link", name: "report.pdf", mimeType: "application/pdf" });
  expect((await ann.readResource({ uri: link.uri })).contents).toEqual([
    { uri: link.uri, mimeType: "application/pdf", blob: pdfOf(CSV).toString("base64") },
  ]);
  for (const uri of [link.uri, link.uri.replace(/\/out\/.*/, "")])
    await expect(bob.readResource({ uri })).rejects.toThrow(/not found/i);

  const plain = await call("data:text/csv,a%2Cb%0A");
  expect([basename(plain.structuredContent.csv), plain.content[1].data]).toEqual([
    "upload.csv",
    chartOf(Buffer.from("a,b\n")).toString("base64"),
  ]);
  expect((await call("data:text/csv;base64,not*base64")).content[0].text).toContain("invalid_input");
  expect(stored(world, "uploads")).toEqual([]);

  const note = await bob.callTool({ name: "note", arguments: { name: "a b/#1?%.txt" } });
  expect((await bob.readResource({ uri: note.content[1].uri })).contents[0]).toMatchObject({
    mimeType: "text/plain",
    text: "\ufeffé",
  });
});

test("binary data in an output is never cut, whatever else is", async () => {
  const blob = pdfOf(CSV).toString("base64");
  const pdf = { type: "resource", resource: { uri: "file:///report.pdf", mimeType: "application/pdf", blob } };
  const output = taking({ pdf: { type: "string", contentEncoding: "base64", contentMediaType: "application/pdf" } });
  const world = new World().skill("echo", "return input").skill("typed", "return input", { output });
  const client = await mcpClient(world);
  const call = (name, given) => client.callTool({ name, arguments: given });
  expect((await call("echo", { content: [pdf] })).content).toEqual([pdf]);
  const long = await call("echo", { content: [{ type: "text", text: "word ".repeat(20_000) }, pdf] });
  expect([long.content[0].text.length < 41_000, long.content.at(-1)]).toEqual([true, pdf]);
  const typed = await call("typed", { pdf: blob, pages: 1 });
  expect(typed.content.at(-1).resource).toMatchObject({ mimeType: "application/pdf", blob });
  expect(typed.structuredContent).toMatchObject({ pdf: "", pages: 1 });
  const inLines = await call("typed", { pdf: blob.replace(/.{76}/g, "$&\r\n") });
  expect(inLines.content.at(-1).resource?.blob).toBe(blob);
});
