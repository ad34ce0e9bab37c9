import { join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { MAX_MANIFEST_BYTES } from "../../contract/limits.js";
import { formatSize, MB } from "../../contract/units.js";
import { realPath } from "../../disk/paths.js";
import { readVerified } from "../../packages/verified-file.js";
import { looksSecret } from "../../policy/sensitive-paths.js";
import type { Execution, Subject } from "../runner.js";
import type { PromptTool } from "./tool.js";

const MAX_FILE_BYTES = 16 * MB;
const MAX_DOCUMENTS = 200;

type Perform = Execution["perform"];

function linesOf(bytes: Uint8Array, path: string): string[] {
  if (bytes.subarray(0, 8192).includes(0))
    throw new SkillcellError("invalid_input", `\`${path}\` is not UTF-8 text.`, { hint: "Save it as UTF-8." });
  const lines = new TextDecoder().decode(bytes).split(/\r?\n/);
  return lines.at(-1) === "" ? lines.slice(0, -1) : lines;
}

/**
 * Returns a file's numbered lines, or a folder's entries. Invalid UTF-8 becomes U+FFFD, because a log may contain any
 * bytes.
 */
export async function readForModel(perform: Perform, path: string, from = 1, count?: number): Promise<string> {
  const { type, size } = (await perform("fs.stat", { path })) as { type: string; size: number };
  if (type === "directory") {
    const items = (await perform("fs.readdir", { path })) as { name: string; type: string }[];
    return items.map((item) => item.name + (item.type === "directory" ? "/" : "")).join("\n");
  }
  if (size > MAX_FILE_BYTES) {
    const message = `\`${path}\` is larger than ${formatSize(MAX_FILE_BYTES)}, which is more than a model can be given.`;
    throw new SkillcellError("invalid_input", message);
  }
  return linesOf((await perform("fs.readFile", { path })) as Uint8Array, path)
    .slice(from - 1, count === undefined ? undefined : from - 1 + count)
    .map((line, at) => `${from + at}\t${line}`)
    .join("\n");
}

/** A journal matches a turn by all that the model was sent. Rewording this tool would stop recorded runs from replaying. */
export function readFileTool({ perform, grant }: Execution): PromptTool {
  const start = grant.cwd === grant.workspace ? "the workspace" : "the current folder";
  return {
    name: "read_file",
    description:
      "Read a text file, or list a folder. Each line comes after its number and a tab, which are no part of it.",
    input: {
      type: "object",
      properties: {
        path: { type: "string", description: `A relative path starts at ${start}.` },
        from: { type: "integer", minimum: 1, description: "The first line to read." },
        lines: { type: "integer", minimum: 1, description: "How many lines to read." },
      },
      required: ["path"],
    },
    use: ({ path, from, lines }) => readForModel(perform, String(path), from as number, lines as number),
  };
}

/** Returns a tool that reads the skill's other documents, because instructions often refer to them. */
export function documentTools({ skill, snapshot }: Subject, instructions: string): PromptTool[] {
  const isOwn = (name: string) => realPath(join(skill.path, name)) === join(skill.path, name);
  const names = [...snapshot.files.keys()]
    .filter((name) => /\.(?:md|txt)$/i.test(name) && name !== instructions && !looksSecret(name))
    .filter((name) => !/(?:^|\/)node_modules\//.test(name) && isOwn(name))
    .sort()
    .slice(0, MAX_DOCUMENTS);
  const tool: PromptTool = {
    name: "read_document",
    description: "Read a document that comes with these instructions.",
    input: { type: "object", properties: { name: { type: "string", enum: names } }, required: ["name"] },
    use: async ({ name }) =>
      new TextDecoder().decode(
        readVerified(join(skill.path, String(name)), snapshot.files.get(String(name)), MAX_MANIFEST_BYTES),
      ),
  };
  return names.length > 0 ? [tool] : [];
}
