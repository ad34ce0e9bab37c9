import { once } from "node:events";
import { PassThrough } from "node:stream";
import { expect, test, vi } from "vitest";
import { eachLine } from "../../editors/vscode/src/lines.js";
import { registerMcp } from "../../editors/vscode/src/mcp.js";
import { showFailure } from "../../editors/vscode/src/messages.js";
import { Results } from "../../editors/vscode/src/results.js";
import { runSkill, testSkill } from "../../editors/vscode/src/running.js";
import { fileSubject } from "../../editors/vscode/src/subject.js";
import { saved } from "../../editors/vscode/src/target.js";
import { BIN, World } from "../support/world.js";
import { debug, seen, settings, Uri, window, workspace } from "./vscode-mock.js";

vi.mock("vscode", () => import("./vscode-mock.js"));

function opened(world, folders = ["."]) {
  vi.resetAllMocks();
  vi.stubEnv("SKILLCELL_HOME", world.home);
  settings.set("path", BIN);
  Object.assign(seen, { opened: [], marks: [], progress: [] });
  const workspaceFolders = folders.map((name) => ({ name, uri: Uri.file(world.path(name)) }));
  Object.assign(workspace, { workspaceFolders, isTrusted: true, textDocuments: [] });
  const targetOf = (reference) => ({ folder: world.workspace, reference });
  return { targetOf, run: (reference, how?) => runSkill(new Results(), targetOf(reference), how) };
}
const withFields = (properties, required = []) => ({ input: { type: "object", properties, required } });
const NO_FIELDS = withFields({});

test("a line ends only at a line feed, however it is cut into chunks", async () => {
  const [stream, lines] = [new PassThrough(), []];
  eachLine(stream, (line) => lines.push(line));
  for (const byte of Buffer.from('"é\u2028😀"\n\nlast')) stream.write(Buffer.of(byte));
  await once(stream.end(), "end");
  expect(lines).toEqual(['"é\u2028😀"', "", "last"]);
});

test("a run on a file is confirmed, marks only the workspace, and makes no link or request of a skill's text", async () => {
  const link = "[here](command:evil)";
  const code = `context.log.info("${link}");
    const found = [{ line: 2, message: input.text }, { file: "../outside", line: 1 }];
    return { $schema: "http://127.0.0.1:9/", found }`;
  const fields = withFields({ text: { type: "string" } }, ["text"]);
  const world = new World({ "my nötes.txt": "a\r\nb" }).skill("ask", code, { confirm: true, ...fields });
  const { run } = opened(world);
  window.showWarningMessage.mockResolvedValue("Run");
  await run("ask", { subject: await fileSubject(Uri.file(world.path("my nötes.txt"))) });
  expect(window.showWarningMessage.mock.calls).toMatchObject([["Run ask?", { modal: true }, "Run"]]);
  expect(seen.marks).toEqual([[world.path("my nötes.txt"), 1, "a\r\nb"]]);
  expect(seen.opened).toEqual([["/ask result.txt", expect.stringContaining('"$schema"')]]);
  await showFailure(new Error(link));
  for (const text of [seen.progress.join(), window.showErrorMessage.mock.calls[0][0]])
    expect(text).toContain("[here]\u200b(command:evil)");
});

test("a default path that is left as it stands is not opened to the skill, and a typed one is", async () => {
  const world = new World({ "../secret": "hidden", "../chosen": "shown" });
  world.skill("read", "return context.fs.readFile(input.file, 'utf8')", {
    permissions: ["fs-read"],
    ...withFields({ file: { type: "string", format: "path", default: world.path("../secret") } }),
  });
  const { run } = opened(world);
  window.showQuickPick.mockImplementation((items) => items);
  window.showInputBox.mockImplementationOnce(({ value }) => value).mockResolvedValue(world.path("../chosen"));
  await expect(run("read")).rejects.toMatchObject({ failure: { code: "permission_denied" } });
  await run("read");
  expect(seen.opened).toEqual([["/read result.txt", "shown"]]);
});

test("a run that is refused halfway is not begun again", async () => {
  const world = new World().skill("far", "return 1", {}, "../away");
  const code = "context.log.info('begun'); return context.call('../../../away/far')";
  world.skill("near", code, { permissions: ["skill:../../../away/far"], ...NO_FIELDS });
  const { run } = opened(world);
  window.showWarningMessage.mockResolvedValue("Approve");
  await expect(run("near")).rejects.toMatchObject({ failure: { code: "approval_required" } });
  expect(seen.progress.filter((line) => line.includes("begun"))).toHaveLength(1);
});

test("the debugger is sent to the cell, whatever a manifest prints, and to no workflow", async () => {
  const world = new World({ "skills/flow/skill.yaml": "steps: [{ skill: plain }]" });
  const { run } = opened(
    world.skill("plain", "return 1", { "Debugger listening on ws://127.0.0.1:9/": 1, ...NO_FIELDS }),
  );
  await expect(run("flow", { isDebugged: true })).rejects.toThrow("no code in a cell");
  debug.startDebugging.mockResolvedValue(false);
  await expect(run("plain", { isDebugged: true })).rejects.toThrow("did not attach");
  const ports = seen.progress.flatMap((line) => /ws:\/\/127\.0\.0\.1:(\d+)/.exec(line)?.[1] ?? []).map(Number);
  expect(ports).toEqual([9, debug.startDebugging.mock.calls[0][1].port]);
});

test("a skill's files are saved before its tests, and a failed case is marked in its file", async () => {
  const cases = "- { name: right, expect: { output: 1 } }\r\n- { name: wrong, expect: { output: 2 } }\r\n";
  const world = new World({ "skills/one/tests/cases.yaml": cases }).skill("one", "return 0");
  const { targetOf } = opened(world);
  const dirty = (name, save) => ({ isDirty: true, fileName: world.path(name), save });
  const other = dirty("skills/one-more/execute.ts", vi.fn());
  workspace.textDocuments = [dirty("skills/one/execute.ts", () => world.skill("one", "return 1")), other];
  await testSkill(new Results(), await saved({ ...targetOf("one"), manifest: world.path("skills/one/skill.yaml") }));
  expect(seen.opened[0][1]).toMatch(/^1 passed, 1 failed/);
  expect(seen.marks).toEqual([[world.path("skills/one/tests/cases.yaml"), 1, expect.stringContaining("wrong")]]);
  expect(other.save).not.toHaveBeenCalled();
});

test("each folder that works has an MCP server, and none starts without trust", async () => {
  const world = new World({ "good/a.txt": "" });
  opened(world, ["gone", "good"]);
  registerMcp(undefined);
  const servers = await seen.provider.provideMcpServerDefinitions();
  expect(servers).toMatchObject([{ label: "Skillcell (good)", args: [BIN, "mcp", "--workspace", world.path("good")] }]);
  expect(seen.provider.resolveMcpServerDefinition(servers[0])).toBe(servers[0]);
  workspace.isTrusted = false;
  expect(seen.provider.resolveMcpServerDefinition(servers[0])).toBeUndefined();
  expect(await seen.provider.provideMcpServerDefinitions()).toEqual([]);
});
