import type { Action } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { CallStep, SkillCall, Step, Workflow } from "../contract/workflow.js";

/** Mermaid reads `#35;` as that character, so no name or condition can become a part of the diagram's syntax. */
function label(lines: (string | false | undefined)[]): string {
  const escaped = (line: string) =>
    line.replace(/\s+/g, " ").replace(/[^\p{L}\p{N} .,_/@=!-]/gu, (each) => `#${each.codePointAt(0)};`);
  return `"${lines.flatMap((line) => (line ? [escaped(line)] : [])).join("<br/>")}"`;
}

export const bare = (source = "a list"): string => source.replace(/^\{\{\s*|\s*\}\}$/g, "");

function notesOf({ retry, confirm }: SkillCall): (string | false | undefined)[] {
  return [retry && `up to ${retry.attempts} attempts`, confirm && "a person confirms"];
}

class Diagram {
  readonly lines = ["flowchart TD"];
  #count = 0;

  node(open: string, text: string, close: string): string {
    const id = `n${this.#count++}`;
    this.lines.push(`  ${id}${open}${text}${close}`);
    return id;
  }

  /** An exit is the start of an edge, such as `n1 -->`. */
  join(exits: string[], id: string): void {
    for (const exit of exits) this.lines.push(`  ${exit} ${id}`);
  }

  step(step: Step, entries: string[]): string[] {
    if (!step.when) return this.#body(step, entries);
    const id = this.node("{", label([step.when.source ? bare(step.when.source) : "a fixed condition"]), "}");
    this.join(entries, id);
    return [...this.#body(step, [`${id} -->|yes|`]), `${id} -->|no|`];
  }

  #body(step: Step, entries: string[]): string[] {
    return "parallel" in step ? step.parallel.flatMap((each) => this.step(each, entries)) : this.#call(step, entries);
  }

  #call({ name, call, each, fallback, undo }: CallStep, entries: string[]): string[] {
    const text = label([
      name,
      call.skill !== name && call.skill,
      each && `each of ${bare(each.source)}`,
      ...notesOf(call),
    ]);
    const id = each ? this.node("[[", text, "]]") : this.node("[", text, "]");
    this.join(entries, id);
    let failing = id;
    for (const other of fallback) {
      const next = this.node("(", label("skill" in other ? [other.skill, ...notesOf(other)] : ["a value"]), ")");
      this.join([`${failing} -.->|fallback|`], next);
      failing = next;
    }
    if (undo) this.join([`${id} -.->|undo|`], this.node("(", label([undo.skill, ...notesOf(undo)]), ")"));
    return [`${id} -->`];
  }
}

/** A workflow as a Mermaid flowchart. */
function mermaidOf({ steps }: Workflow): string {
  const diagram = new Diagram();
  const start = [`${diagram.node("([", label(["input"]), "])")} -->`];
  const exits = steps.reduce((entries, step) => diagram.step(step, entries), start);
  diagram.join(exits, diagram.node("([", label(["result"]), "])"));
  return `${diagram.lines.join("\n")}\n`;
}

export function graphOf({ body }: Action, name: string): string {
  if (body.kind === "workflow") return mermaidOf(body.workflow);
  throw new SkillcellError("usage", `\`${name}\` is a \`${body.kind}\` skill, and only a workflow has a graph.`);
}
