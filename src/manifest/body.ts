import type { Body, CommandItem, Protocol } from "../contract/contract.js";
import type { Path } from "../contract/document.js";
import { splitTemplate } from "../template/parts.js";
import type { Section } from "./section.js";
import { readWorkflow } from "./workflow/steps.js";

const OTHER_KINDS = { prompt: "prompt", url: "remote", mcp: "remote" } as const;

function readEntry(section: Section, written: string): Body {
  const entry = section.ownFile("entry", written);
  if (entry.endsWith(".wasm")) {
    const { protocol, args } = section.keys;
    for (const [at, item] of args?.entries() ?? []) checkedExpressions(section, ["args", at], item);
    return { kind: "wasm", entry, protocol, ...(args && { args }) };
  }
  if (!/\.[cm]?[jt]s$/.test(entry)) {
    const hint = `Run another program with \`command: [program, "{{ skill.dir }}/${entry}"]\`.`;
    section.error(["entry"], "`entry` must be a `.ts`, `.js`, `.mjs`, `.cjs` or `.wasm` file.", hint);
  }
  return { kind: "js", entry, returnsErrors: section.keys.execution !== undefined, protocol: section.keys.protocol };
}

/** Returns the expressions in some templates, and reports the first that uses an unknown name. */
function checkedExpressions(section: Section, path: Path, templates: CommandItem): string[] {
  const expressions = [templates]
    .flat()
    .flatMap(splitTemplate)
    .flatMap((part) => (typeof part === "string" ? [] : [part.expression]));
  const unknown = expressions.find((each) => !/^(?:input\b|skill\.(?:dir|name|version)\b|["'\d])/.test(each));
  if (unknown !== undefined)
    section.error(path, `\`{{ ${unknown} }}\` names nothing.`, "Use `input.<field>` or `skill.dir`.");
  return expressions;
}

function readCommand(section: Section, command: CommandItem[], protocol: Protocol): Body {
  for (const [at, item] of command.entries()) {
    const expressions = checkedExpressions(section, ["command", at], item);
    const usesInput = expressions.some((each) => /\binput\b/.test(each));
    if (at === 0 && (usesInput || Array.isArray(item) || /^[^/]*\s/.test(item.replace(/\{\{.*?\}\}/g, "")))) {
      section.error(
        ["command", 0],
        "The first item of `command` must be one fixed program.",
        "Write `[python3, script.py]`, with an item for each argument.",
      );
    } else if (usesInput && protocol === "jsonrpc") {
      section.error(
        ["command", at],
        "A `jsonrpc` program starts once, so its command cannot use the input.",
        "Read it from each request's `params`.",
      );
    }
  }
  const { stdin } = section.keys;
  if (stdin !== undefined) checkedExpressions(section, ["stdin"], stdin);
  if (stdin !== undefined && protocol === "jsonrpc")
    section.error(["stdin"], "A `jsonrpc` program reads its requests from standard input.", "Remove `stdin`.");
  return { kind: "process", command, protocol, stdin };
}

/** Reads what a section runs. Returns `undefined` if the section does not say. */
export function readBody(section: Section, inherited: Protocol = "json"): Body | undefined {
  const { entry = "", command = [], protocol = inherited } = section.keys;
  const key = section.oneOf("entry", "command", "prompt", "steps", "url", "mcp");
  if (key !== "command" && section.keys.stdin !== undefined)
    section.warn(
      ["stdin"],
      "`stdin` is ignored, since there is no `command` beside it.",
      "Write it beside each `command`.",
    );
  if (section.keys.args !== undefined && !entry.endsWith(".wasm"))
    section.warn(
      ["args"],
      "`args` is ignored, since there is no WebAssembly `entry` beside it.",
      "A program's arguments go in its `command`.",
    );
  if (key === "entry") return readEntry(section, entry);
  if (key === "command") return readCommand(section, command, protocol);
  if (key === "steps") return { kind: "workflow", workflow: readWorkflow(section) };
  return key && { kind: OTHER_KINDS[key] };
}

/** Infers what runs from the files beside the manifest, for a manifest that does not say. */
export function inferBody(section: Section, companions: string[]): Body | undefined {
  const { execution } = section.keys;
  const entry = companions.find((name) => name.startsWith("execute."));
  if (entry) return readEntry(section, entry);
  if (execution) {
    section.error(
      ["execution"],
      "`execution` needs an `execute.js` or `execute.ts` beside it.",
      "Or name the file with `entry`.",
    );
  }
  return companions.includes("prompt.md") ? { kind: "prompt" } : undefined;
}
