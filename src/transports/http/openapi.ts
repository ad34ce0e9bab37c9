import type { JsonSchema } from "../../contract/contract.js";
import { ERROR_CODES } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { rebased, toDraft2020 } from "../../contract/schema-dialect.js";
import { formatSize } from "../../contract/units.js";
import { VERSION } from "../../disk/installation.js";
import type { OfferedTool } from "../../inspect/tool-offer.js";
import { pathFieldsOf, takesList } from "../../transfer/path-fields.js";

const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const content = (schema: object) => ({ "application/json": { schema } });
const record = (properties: Record<string, object>, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
});
const [text, number] = [{ type: "string" }, { type: "number" }];

const BINARY = { ...text, format: "binary", contentMediaType: "application/octet-stream" };
const FILES = {
  files: {
    type: "array",
    items: ref("File"),
    description: "The files that the call wrote. `GET /runs/{id}/files/{path}` serves each until it expires.",
  },
  filesLeftOut: { type: "integer", description: "How many more it wrote that cannot be fetched." },
};

const SCHEMAS = {
  Run: record({
    id: text,
    traceId: text,
    skill: text,
    version: text,
    durationMs: number,
    cpuMs: number,
    peakMemoryKb: number,
  }),
  Error: record({
    code: { ...text, enum: Object.keys(ERROR_CODES) },
    message: text,
    hint: text,
    retryable: { type: "boolean" },
    details: { type: "object" },
  }),
  File: record({ path: text, size: { type: "integer" }, mediaType: text, sha256: text }),
  Failure: record({ ok: { const: false }, error: ref("Error"), run: ref("Run"), ...FILES }, ["ok", "error"]),
  Accepted: record({ id: text, status: text, location: text }),
};

const PARAMETERS = {
  dryRun: {
    name: "dryRun",
    in: "query",
    schema: { type: "boolean" },
    description: "List the call's effects, and cause none.",
  },
  callback: {
    name: "callback_url",
    in: "query",
    schema: text,
    description: "Answer 202, and send the signed result here.",
  },
  key: {
    name: "Idempotency-Key",
    in: "header",
    schema: text,
    description: "A repeat within 24 hours gets the first result.",
  },
  prefer: {
    name: "Prefer",
    in: "header",
    schema: text,
    description: "`respond-async` answers 202 with a run to poll.",
  },
};

const FAILURE = { description: "A coded error.", content: content(ref("Failure")) };

/** The body of a call that sends files. It is `undefined` for a skill with no field that takes one. */
function multipartOf({ action }: OfferedTool): object | undefined {
  const fields = pathFieldsOf(action.input);
  if (fields.length === 0) return undefined;
  const files = fields.map((field) => [
    field.name,
    { ...(takesList(field) ? { type: "array", items: BINARY } : BINARY), description: field.description },
  ]);
  const input = { type: "object", description: "The input, without the fields that are sent as files." };
  const schema = record({ input, ...Object.fromEntries(files) }, []);
  const isJson = !fields.some(({ name }) => name === "input");
  return { "multipart/form-data": { schema, encoding: isJson ? { input: { contentType: "application/json" } } : {} } };
}

function operationOf(tool: OfferedTool, maxSize: number): object {
  const { name, skill, description } = tool;
  const always = { ok: { const: true }, output: ref(`${name}.output`), run: ref("Run") };
  const success = record({ ...always, ...FILES }, Object.keys(always));
  const multipart = multipartOf(tool);
  const tooLarge = { ...FAILURE, description: `The files are larger than ${formatSize(maxSize)} together.` };
  return {
    operationId: name,
    summary: skill,
    description,
    tags: ["skills"],
    parameters: Object.keys(PARAMETERS).map((each) => ({ $ref: `#/components/parameters/${each}` })),
    requestBody: { content: { ...content(ref(`${name}.input`)), ...multipart } },
    responses: {
      200: { description: "The result.", content: content(success) },
      202: { description: "The call goes on. Poll `location`.", content: content(ref("Accepted")) },
      ...(multipart && { 413: tooLarge }),
      default: FAILURE,
    },
  };
}

const FILE_PATH = {
  get: {
    operationId: "get.runs.id.files.path",
    summary: "Download one of the `files` of your own run, as it was when the run ended.",
    tags: ["server"],
    parameters: ["id", "path"].map((name) => ({ name, in: "path", required: true, schema: text })),
    responses: {
      200: { description: "The file, as an attachment.", content: { "*/*": { schema: BINARY } } },
      206: { description: "The part that `Range` asked for.", content: { "*/*": { schema: BINARY } } },
      default: FAILURE,
    },
  },
};

const OTHER_ROUTES = [
  ["get", "/skills", "List the skills."],
  ["get", "/skills/{name}", "Show a skill's contract."],
  ["get", "/skills/{name}/review", "Review a skill's files."],
  ["get", "/guard", "Tell for each agent whether it is guarded."],
  ["get", "/runs", "List runs."],
  ["get", "/runs/{id}", "Show a run, with its result where that is kept."],
  ["get", "/runs/{id}/case", "Give a run as a test case."],
  ["get", "/runs/{id}/changes", "Show a run's changes to files, as a diff."],
  ["post", "/runs/{id}/undo", "Put back the files that a run changed."],
  ["post", "/runs/{id}/apply", "Land the changes that a run has held."],
  ["post", "/runs/{id}/cancel", "End a run, or drop a parked one."],
  ["post", "/runs/{id}/confirm", 'Let a parked call run. The body names it, as `{"call": <the run\'s parked.call>}`.'],
  ["post", "/runs/{id}/replay", "Replay a run."],
  ["get", "/stats", "Calls, errors and percentiles."],
  ["get", "/schedules", "List the schedules, with their next times."],
  ["get", "/callers", "List the callers, with their use of today's quotas."],
  ["get", "/whoami", "Tell whose token this is."],
] as const;

function otherPath([method, path, summary]: (typeof OTHER_ROUTES)[number]): [string, object] {
  const parameters = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: text,
  }));
  const responses = { 200: { description: summary, content: content({ type: "object" }) }, default: FAILURE };
  // No tool's name has a dot.
  const operationId = [method, ...(path.match(/\w+/g) ?? [])].join(".");
  return [path, { [method]: { operationId, summary, tags: ["server"], parameters, responses } }];
}

function component(name: string, schema: JsonSchema | undefined): [string, JsonSchema] {
  return [name, isRecord(schema) ? rebased(toDraft2020(schema), `#/components/schemas/${name}`) : (schema ?? {})];
}

/** OpenAPI 3.1, with one typed operation for each entry point. */
export function openApiOf(tools: OfferedTool[], maxFileSize: number): object {
  const own = tools.map((tool) => [
    `/skills/${encodeURIComponent(tool.skill).replace("%3A", ":")}/execute`,
    { post: operationOf(tool, maxFileSize) },
  ]);
  const schemas = tools.flatMap(({ name, action }) => [
    component(`${name}.input`, action.input),
    component(`${name}.output`, action.output),
  ]);
  return {
    openapi: "3.1.0",
    info: { title: "Skillcell", version: VERSION },
    servers: [{ url: "/" }],
    security: [{ token: [] }],
    paths: Object.fromEntries([...own, ...OTHER_ROUTES.map(otherPath), ["/runs/{id}/files/{path}", FILE_PATH]]),
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      parameters: PARAMETERS,
      schemas: { ...SCHEMAS, ...Object.fromEntries(schemas) },
    },
  };
}
