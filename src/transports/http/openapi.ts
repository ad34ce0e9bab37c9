import type { JsonSchema } from "../../contract/contract.js";
import { ERROR_CODES } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { rebased, toDraft2020 } from "../../contract/schema-dialect.js";
import { VERSION } from "../../disk/installation.js";
import type { OfferedTool } from "../../inspect/tool-offer.js";

const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const content = (schema: object) => ({ "application/json": { schema } });
const record = (properties: Record<string, object>, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
});
const [text, number] = [{ type: "string" }, { type: "number" }];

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
  Failure: record({ ok: { const: false }, error: ref("Error"), run: ref("Run") }, ["ok", "error"]),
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

function operationOf({ name, skill, description }: OfferedTool): object {
  const success = record({ ok: { const: true }, output: ref(`${name}.output`), run: ref("Run") });
  return {
    operationId: name,
    summary: skill,
    description,
    tags: ["skills"],
    parameters: Object.keys(PARAMETERS).map((each) => ({ $ref: `#/components/parameters/${each}` })),
    requestBody: { content: content(ref(`${name}.input`)) },
    responses: {
      200: { description: "The result.", content: content(success) },
      202: { description: "The call goes on. Poll `location`.", content: content(ref("Accepted")) },
      default: FAILURE,
    },
  };
}

const OTHER_ROUTES = [
  ["get", "/skills", "List the skills."],
  ["get", "/skills/{name}", "Show a skill's contract."],
  ["get", "/runs", "List runs."],
  ["get", "/runs/{id}", "Show a run, with its result where that is kept."],
  ["get", "/runs/{id}/case", "Give a run as a test case."],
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
export function openApiOf(tools: OfferedTool[]): object {
  const own = tools.map((tool) => [
    `/skills/${encodeURIComponent(tool.skill).replace("%3A", ":")}/execute`,
    { post: operationOf(tool) },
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
    paths: Object.fromEntries([...own, ...OTHER_ROUTES.map(otherPath)]),
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      parameters: PARAMETERS,
      schemas: { ...SCHEMAS, ...Object.fromEntries(schemas) },
    },
  };
}
