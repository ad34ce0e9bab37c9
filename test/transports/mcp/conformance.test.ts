/** @module-tag real */
import { execFile } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needs } from "../../support/processes.js";
import { CHECKOUT, World } from "../../support/world.js";
import { served } from "../support.js";

const SUITE = join(CHECKOUT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
const PAUSE = "await new Promise((end) => setTimeout(end, 50));";
const image = { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" };
const resource = { type: "resource", resource: { uri: "test://note", mimeType: "text/plain", text: "A note." } };
const giving = (...content) => `return ${JSON.stringify({ content })}`;
const RICH = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  $defs: {
    address: {
      $anchor: "addressDef",
      type: "object",
      properties: { street: { type: "string" }, city: { type: "string" } },
    },
  },
  properties: {
    name: { type: "string" },
    address: { $ref: "#/$defs/address" },
    phone: { type: "string" },
    email: { type: "string" },
  },
  allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
  ...JSON.parse(
    '{ "if": { "required": ["name"] }, "then": { "required": ["phone"] }, "else": { "required": ["email"] } }',
  ),
  additionalProperties: false,
};

const fixtures = () =>
  new World({
    "skills/test_simple_prompt/SKILL.md":
      "---\nname: test_simple_prompt\ndescription: A prompt.\n---\nA simple prompt.\n",
    "skills/guide/SKILL.md": "---\nname: guide\ndescription: A guide.\n---\nSee the references.\n",
    "skills/guide/references/more.md": "More.",
  })
    .skill("test_simple_text", "return 'A simple text.'")
    .skill("test_image_content", giving(image))
    .skill("test_audio_content", giving({ type: "audio", mimeType: "audio/wav", data: "UklGRg==" }))
    .skill("test_embedded_resource", giving(resource))
    .skill("test_multiple_content_types", giving({ type: "text", text: "Three kinds." }, image, resource))
    .skill("test_error_handling", "throw new Error('On purpose.')")
    .skill("test_tool_with_logging", `for (const step of "abc") { context.log.info(step); ${PAUSE} } return "Logged."`)
    .skill("test_logging_tool", "context.log.info('a'); return 'Logged.'")
    .skill("test_streaming_elicitation", "return 'Done.'", { confirm: true })
    .skill(
      "test_tool_with_progress",
      `for (const done of [0, 50, 100]) { context.progress(done, 100); ${PAUSE} } return "Done."`,
    )
    .skill("json_schema_2020_12_tool", "return input", { input: RICH });

test("the MCP conformance suite passes, but for the scenarios that are listed with their reasons", {
  timeout: 240_000,
}, async (context) => {
  const node = Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : "node22";
  needs(context, node);
  const world = fixtures();
  for (const name of ["elicitation", "request_state", "tampered_state"])
    world.skill(`test_input_required_result_${name}`, "return 'state-ok'", { confirm: true });
  const { url, execute } = await served(world, ["--no-auth"]);
  // One check waits only a moment, which a cell's first start can outlast.
  await execute("test_logging_tool");
  const args = [
    SUITE,
    "server",
    "--url",
    `${url}/mcp`,
    "--suite",
    "all",
    "--expected-failures",
    join(import.meta.dirname, "not-offered.yaml"),
  ];
  const [error, printed] = await new Promise((end) =>
    execFile(node, args, { cwd: world.root }, (...given) => end(given)),
  );

  expect(error && printed.slice(printed.indexOf("Total:"))).toBeNull();
  expect(printed).toMatch(/✓ tools-call-simple-text/);
});
