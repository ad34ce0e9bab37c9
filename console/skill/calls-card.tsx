import { type ReactNode, useState } from "react";
import type { JsonSchema } from "../../src/contract/contract.js";
import { fieldsOf, type Shape, shapeOf } from "../../src/contract/schema-fields.js";
import { shellWord } from "../../src/contract/shell-word.js";
import type { SkillPage } from "../api/answers.js";
import { segment } from "../api/client.js";
import { Code } from "../parts/code.js";
import { Segments } from "../parts/controls.js";
import { Card } from "../parts/page.js";
import { referenceOf } from "./reference.js";

const BLANKS: Record<string, unknown> = { integer: 1, number: 1, boolean: false, array: [], object: {}, null: null };

function blankOf({ types: [type = ""], choices }: Shape, name: string): unknown {
  return choices ? choices[0] : type in BLANKS ? BLANKS[type] : `<${name}>`;
}

function exampleOf(schema: JsonSchema): unknown {
  const shape = shapeOf(schema, schema);
  if (shape.types.length > 0 && !shape.types.includes("object")) return blankOf(shape, "input");
  const required = fieldsOf(schema).filter((field) => field.required);
  return Object.fromEntries(required.map((field) => [field.name, blankOf(field, field.name)]));
}

export function CallsCard({ skill }: { skill: SkillPage }): ReactNode {
  const [transport, setTransport] = useState<"CLI" | "curl" | "MCP">("CLI");
  const { tool, input: schema = {} } = skill;
  const [reference, input] = [referenceOf(skill), exampleOf(schema)];
  const body = shellWord(JSON.stringify(input));
  const params = { name: tool?.name, arguments: tool?.wrapper ? { [tool.wrapper]: input } : input };
  const calls = {
    CLI: `skillcell run ${shellWord(reference)} --input ${body}`,
    curl: [
      `curl ${shellWord(`${location.origin}/skills/${segment(reference)}/execute`)}`,
      '-H "Authorization: Bearer $SKILLCELL_TOKEN"',
      `-d ${body}`,
    ].join(" \\\n  "),
    MCP: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }, undefined, 2),
  };
  const transports = (["CLI", "curl", "MCP"] as const).map((each) => [each, each] as const);
  return (
    <Card
      title="Call it"
      aside={<Segments label="Way to call" value={transport} choices={transports} onChange={setTransport} />}
    >
      <Code label={`the ${transport} call`} text={calls[transport]} isJson={transport === "MCP"} />
      {transport === "MCP" && (
        <p className="muted">
          Connect an agent to <code>{location.origin}/mcp</code>, or let it start <code>skillcell mcp</code>.
        </p>
      )}
    </Card>
  );
}
