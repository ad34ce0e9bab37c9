import { isUtf8 } from "node:buffer";
import { ProtocolError, ProtocolErrorCode, type Resource, type Server } from "@modelcontextprotocol/server";
import { DIRECTORY_MIME_TYPE, type SkillSource } from "@modelcontextprotocol/server/ext/skills";
import { getMimeType } from "hono/utils/mime";
import { tryDecodeURIComponent } from "hono/utils/url";
import { messageOf } from "../../contract/errors.js";
import { fieldsOf } from "../../contract/schema-fields.js";
import { failureText } from "../../inspect/failure-text.js";
import type { OfferedTool } from "../../inspect/tool-offer.js";
import { runSkill } from "../../runtime/index.js";
import { folderOf, type SkillFolder, slugOf } from "./skill-folder.js";
import type { McpTransport } from "./transport.js";

const PAGE = 100;

const uriOf = (tool: OfferedTool, path: string): string =>
  `skill://${slugOf(tool)}/${path.split("/").map(encodeURIComponent).join("/")}`;
const mimeOf = (path: string): string | undefined =>
  /\.md$/i.test(path) ? "text/markdown" : getMimeType(path)?.split(";")[0];

/**
 * The instruction skills that a caller may read. A read cannot ask for confirmation, so skills with `confirm` are left
 * out.
 */
async function readable(transport: McpTransport, caller: string): Promise<OfferedTool[]> {
  return (await transport.entryPointsFor(caller)).filter(
    ({ action }) => action.body.kind === "instructions" && !action.confirm,
  );
}

/** The skills that a model may find. The files of any other can still be read, because its prompt refers to them. */
async function listed(transport: McpTransport, caller: string): Promise<OfferedTool[]> {
  return (await readable(transport, caller)).filter(({ isUserOnly }) => !isUserOnly);
}

async function prompts(transport: McpTransport, caller: string): Promise<OfferedTool[]> {
  return (await readable(transport, caller)).filter(({ source }) => source.contract.invokedBy !== "model");
}

function childrenOf(tool: OfferedTool, { paths }: SkillFolder, folder: string): Resource[] {
  const prefix = folder ? `${folder}/` : "";
  const names = paths.flatMap((path) =>
    path.startsWith(prefix) ? [path.slice(prefix.length).split("/")[0] as string] : [],
  );
  return [...new Set(names)].map((name) => {
    const mimeType = paths.includes(prefix + name) ? mimeOf(name) : DIRECTORY_MIME_TYPE;
    return { uri: uriOf(tool, prefix + name), name, mimeType };
  });
}

/** `instructions` skills and their files, for the skills extension and as plain resources. */
export function skillSource(transport: McpTransport, caller: string): SkillSource {
  async function locate(uri: string): Promise<{ tool: OfferedTool; folder: SkillFolder; path: string } | undefined> {
    const [, slug, path = ""] = /^skill:\/\/([^/]+)(?:\/(.*))?$/s.exec(uri) ?? [];
    const tool = (await readable(transport, caller)).find((each) => slugOf(each) === slug);
    return tool && { tool, folder: await folderOf(transport.host, tool), path: tryDecodeURIComponent(path) };
  }
  const entryOf = (tool: OfferedTool) =>
    folderOf(transport.host, tool)
      .then((folder) => folder.entry())
      .catch((error: unknown) =>
        transport.host.history.onError(`\`${tool.skill}\` is not listed. ${messageOf(error)}`),
      );
  return {
    async list({ cursor = "" }) {
      const rest = (await listed(transport, caller)).filter(({ skill }) => skill > cursor);
      const entries = await Promise.all(rest.slice(0, PAGE).map(entryOf));
      return { skills: entries.flatMap((entry) => entry ?? []), nextCursor: rest[PAGE] && rest[PAGE - 1]?.skill };
    },
    async get(uri) {
      const found = await locate(uri);
      return found?.path === "SKILL.md" ? found.folder.entry() : undefined;
    },
    async read(uri) {
      const found = await locate(uri);
      if (!found?.folder.paths.includes(found.path)) return undefined;
      const [bytes, mimeType] = [found.folder.read(found.path), mimeOf(found.path)];
      return isUtf8(bytes) && !bytes.includes(0) ? { text: bytes.toString(), mimeType } : { bytes, mimeType };
    },
    async readDirectory(uri) {
      const found = await locate(uri);
      const resources = found ? childrenOf(found.tool, found.folder, found.path) : [];
      return resources.length > 0 ? { resources } : undefined;
    },
    listResources: async () =>
      (await listed(transport, caller)).map((tool) => {
        return {
          uri: uriOf(tool, "SKILL.md"),
          name: slugOf(tool),
          title: tool.skill,
          description: tool.description,
          mimeType: "text/markdown",
        };
      }),
  };
}

export function servePrompts(server: Server, transport: McpTransport, caller: string): void {
  server.setRequestHandler("prompts/list", async () => ({
    prompts: (await prompts(transport, caller)).map(({ name, skill, description, action }) => ({
      name,
      title: skill,
      description,
      arguments: action.input
        ? fieldsOf(action.input).map(({ name, description }) => ({ name, description, required: false }))
        : undefined,
    })),
  }));
  server.setRequestHandler("prompts/get", async ({ params }) => {
    const tool = (await prompts(transport, caller)).find(({ name }) => name === params.name);
    if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, "not_found: There is no such prompt.");
    const result = await runSkill(transport.host, tool.skill, params.arguments ?? {}, { door: "mcp", caller });
    if (!result.ok) throw new ProtocolError(ProtocolErrorCode.InternalError, failureText(result.error));
    const { text, files } = result.output as { text: string; files: string[] };
    const where = files.length > 1 ? `\n\nThe files that this speaks of are resources under ${uriOf(tool, "")}` : "";
    return {
      description: tool.description,
      messages: [{ role: "user", content: { type: "text", text: text + where } }],
    };
  });
}
