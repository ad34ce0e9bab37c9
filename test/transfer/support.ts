import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { World } from "../support/world.js";

export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
export const PATH = { type: "string", format: "path" };
export const taking = (properties) => ({ type: "object", properties });

/** A picture of 2 by 1 pixels. A decoder ignores what follows it. */
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAIAAAB7QOjdAAAADUlEQVR4nGP4zwAE/wEHAAH/4iOeWQAAAABJRU5ErkJggg==";

/** With a byte-order mark, CRLF and a byte that is not UTF-8, which any handling as text would change. */
export const CSV = Buffer.concat([Buffer.from("\ufeffmonth,sales\r\nMärz,3\r\n"), Buffer.of(0xe9, 0x0a)]);

export const chartOf = (csv) => Buffer.concat([Buffer.from(PNG, "base64"), csv]);
/** 62 KB that hold every byte. */
export const pdfOf = (csv) =>
  Buffer.concat([Buffer.from("%PDF-1.4\n"), Uint8Array.from({ length: 63_488 }, (_each, at) => at % 256), csv]);

export const listed = (path, mediaType, bytes) => ({ path, mediaType, size: bytes.length, sha256: sha256(bytes) });
export const reportFiles = (csv = CSV) => [
  listed("out/chart.png", "image/png", chartOf(csv)),
  listed("out/report.pdf", "application/pdf", pdfOf(csv)),
];

const REPORT = `
  const csv = await context.fs.readFile(input.csv);
  if (input.ms) await new Promise((end) => setTimeout(end, input.ms));
  const png = Uint8Array.from(atob("${PNG}"), (each) => each.charCodeAt(0));
  const filler = Uint8Array.from({ length: 63488 }, (_each, at) => at % 256);
  await context.fs.writeFile("out/chart.png", Uint8Array.from([...png, ...csv]));
  await context.fs.writeFile("out/report.pdf", Uint8Array.from([...new TextEncoder().encode("%PDF-1.4\\n"), ...filler, ...csv]));
  if (input.fail) throw new Error("Told to fail.");
  return { csv: input.csv, title: input.title };`;

/** A world with the skill `report`, which turns a CSV file into a chart and a PDF. */
export class ReportWorld extends World {
  constructor(manifest = {}) {
    super();
    const fields = { csv: PATH, title: { type: "string" }, ms: { type: "integer" }, fail: { type: "boolean" } };
    this.skill("report", REPORT, {
      input: { ...taking(fields), required: ["csv"] },
      permissions: ["fs-write:out"],
      ...manifest,
    });
  }
}

/** The folders that the home folder has under `uploads` or `files`. */
export const stored = (world, name) => (existsSync(join(world.home, name)) ? readdirSync(join(world.home, name)) : []);

/** Each file is `[field, name, content]`. */
export function form(input, ...files) {
  const body = new FormData();
  for (const [field, name, content] of files) body.append(field, new Blob([content]), name);
  if (input) body.append("input", JSON.stringify(input));
  return body;
}

/** A client of a server that has only a token. */
export function client(url, token) {
  const ask = (path, { headers = {}, ...init } = {}) =>
    fetch(url + path, { ...init, headers: { authorization: `Bearer ${token}`, ...headers } });
  const get = (id, path, init?) => ask(`/runs/${id}/files/${encodeURIComponent(path).replaceAll("%2F", "/")}`, init);
  return {
    ask,
    get,
    bytes: async (id, path) => Buffer.from(await (await get(id, path)).arrayBuffer()),
    async send(skill, body, headers = {}) {
      const response = await ask(`/skills/${skill}/execute`, { method: "POST", body, headers });
      return { ...(await response.json()), status: response.status };
    },
  };
}
