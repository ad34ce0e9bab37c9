import { homedir } from "node:os";
import { join } from "node:path";
import { isInside } from "../../disk/paths.js";
import { AGENT_LIMIT_SECONDS, hookLine, inPosixShell, wrapperCall } from "../launchers.js";
import { readPart, readText, textAt, valueAt } from "../reading.js";
import type { Adapter, CommandRule, FileRule } from "./adapter.js";
import { filesIn } from "./rules.js";

const folder = () => process.env.CODEX_HOME || join(homedir(), ".codex");
const WRITING = ["workspace-write", "danger-full-access", "external-sandbox"];

/** The settings of the present turn. Codex tells a hook nothing of its sandbox, but writes them into its transcript. */
function turnContext(transcript: string): unknown {
  for (let most = 1 << 18; most <= 1 << 28; most *= 32) {
    const bytes = readPart(transcript, most, true);
    if (!bytes) break;
    // In the text of a message or of a tool's output, these quotes would be escaped.
    const at = bytes.lastIndexOf('"type":"turn_context"');
    const [start, end] = [bytes.lastIndexOf("\n", at) + 1, bytes.indexOf("\n", at)];
    const isWholeFile = bytes.length < most;
    if (at >= 0 && end > 0 && (start > 0 || isWholeFile)) {
      const entry: unknown = JSON.parse(bytes.toString("utf8", start, end));
      return textAt(entry, "type") === "turn_context" ? valueAt(entry, "payload") : undefined;
    }
    if (isWholeFile) break;
  }
  return undefined;
}

/** The paths that the turn's sandbox closes. One with an exception inside it is left out, since a denial in a grant has none. */
function fileRules(turn: unknown): FileRule[] {
  const entries = [valueAt(turn, "permission_profile", "file_system", "entries") ?? []].flat().flatMap((entry) => {
    const [path, access] = [textAt(entry, "path", "path") ?? textAt(entry, "path", "pattern"), textAt(entry, "access")];
    return path === undefined ? [] : [{ path, level: ["read", "write"].indexOf(access ?? "") }];
  });
  return entries
    .filter(
      ({ path, level }) => level < 1 && !entries.some((other) => other.level > level && isInside(path, other.path)),
    )
    .map(({ path, level }) => ({ kind: level < 0 ? "fs-read" : "fs-write", base: "/", pattern: path }));
}

const STRING = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/.source;
const unquoted = (literal: string) => literal.slice(1, -1).replace(/\\(.)/g, "$1");

/** Reads the calls of `prefix_rule` whose pattern is written out. A word of a pattern may be a list of alternatives. */
function prefixRules(source: string): CommandRule[] {
  const code = source.replace(new RegExp(`(${STRING})|#.*`, "g"), "$1");
  const list = `\\[(?:${STRING}|[\\s,])*\\]`;
  return code.split(/\bprefix_rule\s*\(/).flatMap((call): CommandRule[] => {
    const pattern = new RegExp(`(?:^|\\bpattern\\s*=)\\s*\\[((?:${STRING}|${list}|[\\s,])*)\\]`).exec(call)?.[1];
    const decision = /\bdecision\s*=\s*["'](forbidden|prompt)/.exec(call)?.[1];
    if (!pattern || !decision) return [];
    const words = (pattern.match(new RegExp(`${list}|${STRING}`, "g")) ?? []).map((word) =>
      (word.match(new RegExp(STRING, "g")) ?? []).map(unquoted),
    );
    const matches = (command: string) =>
      words.reduce<string | undefined>((rest, choices) => {
        const word = choices.find((each) => rest?.startsWith(`${each} `));
        return word === undefined ? undefined : rest?.slice(word.length + 1);
      }, `${command} `) !== undefined;
    return [{ text: `prefix_rule([${pattern.trim()}])`, decision: decision === "prompt" ? "ask" : "deny", matches }];
  });
}

/** https://developers.openai.com/codex/hooks */
export const codex: Adapter = {
  name: "codex",
  title: "Codex",
  folder,
  asksByVerb: true,
  nextStep: "Codex skips a hook until you trust it. Start `codex`, and trust the hook under `/hooks`.",
  hookLine: (places) => inPosixShell(hookLine(places, "codex")),
  edits(places) {
    const hook = { type: "command", command: this.hookLine(places), timeout: AGENT_LIMIT_SECONDS };
    const rule = (verb: string, decision: string) =>
      `prefix_rule(pattern=${JSON.stringify([...wrapperCall(places), verb])}, decision="${decision}")\n`;
    const heading = "# Written by `skillcell guard`. Skillcell's jail cannot start inside Codex's sandbox.\n";
    return [
      { file: join(folder(), "hooks.json"), list: ["hooks", "PreToolUse"], item: { matcher: "Bash", hooks: [hook] } },
      {
        file: join(folder(), "rules", "skillcell.rules"),
        text: heading + rule("run", "allow") + rule("ask", "prompt"),
      },
    ];
  },
  read(request) {
    const command = textAt(request, "tool_input", "command");
    return command === undefined ? undefined : { command, cwd: textAt(request, "cwd") ?? process.cwd() };
  },
  session(request) {
    // The request's `cwd` follows the call's `workdir`, which the model chooses.
    const turn = turnContext(textAt(request, "transcript_path") ?? "");
    return {
      project: textAt(turn, "cwd") ?? process.cwd(),
      isReadOnly: !WRITING.includes(textAt(turn, "sandbox_policy", "type") ?? ""),
      fileRules: fileRules(turn),
      asksAlways: textAt(turn, "approval_policy") === "untrusted",
    };
  },
  async rules({ project, fileRules: files }) {
    const folders = ["/etc/codex", folder(), join(project, ".codex")].map((each) => join(each, "rules"));
    const rules = filesIn(folders, ".rules").flatMap((file) => prefixRules(readText(file) ?? ""));
    return { commands: rules.sort((a, b) => Number(b.decision === "deny") - Number(a.decision === "deny")), files };
  },
  answer(verdict) {
    if (verdict.kind === "pass") return undefined;
    // Codex takes a new command only with `allow`, which does not skip its own approval.
    const decision =
      verdict.kind === "reroute"
        ? { permissionDecision: "allow", updatedInput: { command: verdict.command } }
        : { permissionDecision: "deny", permissionDecisionReason: verdict.reason };
    return { hookSpecificOutput: { hookEventName: "PreToolUse", ...decision } };
  },
  sample: ({ command, cwd }) => ({ hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command }, cwd }),
  obstacle: async (workspace) => (await import("./codex-trust.js")).codexObstacle(folder(), workspace),
};
