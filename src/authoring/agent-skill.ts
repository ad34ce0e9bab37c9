import { type Action, type Contract, entryPoints, qualifiedName } from "../contract/contract.js";
import { fieldsOf } from "../contract/schema-fields.js";
import { shellWord } from "../contract/shell-word.js";
import { sha256 } from "../disk/files.js";

/** Marks a generated `SKILL.md`, which a later export may overwrite. */
export const GENERATED_MARK = "generator: skillcell-export-1";

const flat = (text: string) => text.replace(/\s+/g, " ").trim();

/** The exported skill gets a different name, because it would otherwise hide the skill that it calls. */
export function agentSkillName({ name }: Contract): string {
  const plain = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 45)
    .replace(/^-|-$/g, "");
  return ["skillcell", plain, plain === name.replaceAll("_", "-") ? "" : sha256(name).slice(0, 8)]
    .filter(Boolean)
    .join("-");
}

function jsonBlock(value: unknown): string {
  return `\`\`\`json\n${JSON.stringify(value, null, 2)}\n\`\`\``;
}

function section(contract: Contract, action: Action, reference: string): string[] {
  const called = reference + (action.name === undefined ? "" : `:${action.name}`);
  const samples: Record<string, unknown> = { number: 0, integer: 0, boolean: false, array: [], object: {} };
  const example = fieldsOf(action.input ?? {})
    .filter(({ required }) => required)
    .map(({ name, types, choices }) => [name, choices?.[0] ?? samples[types[0] ?? ""] ?? "…"]);
  const command = `skillcell run ${shellWord(called)} --json --no-interactive --input - <<'INPUT'`;
  return [
    `## ${qualifiedName(contract, action)}`,
    action.description === contract.description ? "" : flat(action.description),
    `\`\`\`sh\n${command}\n${JSON.stringify(Object.fromEntries(example))}\nINPUT\n\`\`\``,
    action.input === undefined ? "" : `The input must match:\n\n${jsonBlock(action.input)}`,
    action.output === undefined ? "" : `\`output\` matches:\n\n${jsonBlock(action.output)}`,
  ];
}

/** A `SKILL.md` in the Agent Skills format that has an agent call a skill through the command. */
export function agentSkillText(contract: Contract, reference: string): string {
  const description = [...(flat(contract.description) || `Runs the skill ${contract.name}.`)].slice(0, 1024).join("");
  const parts = [
    `---\nname: ${agentSkillName(contract)}\ndescription: ${JSON.stringify(description)}\nmetadata:\n  ${GENERATED_MARK}\n---`,
    "Run this skill through Skillcell, which checks its input and holds it to its permissions. Do not run its files yourself.",
    'The command prints `{"ok": true, "output": …}`, or `{"ok": false, "error": {"code", "message", "hint"}}`.',
    [
      "- On `invalid_input`, correct the input and run it again.",
      "- On `approval_required`, `confirmation_required` or `permission_denied`, stop and show the user the message and the hint. Never approve it yourself, and never add `--yes` or `--allow`.",
    ].join("\n"),
    ...entryPoints(contract).flatMap((action) => section(contract, action, reference)),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
