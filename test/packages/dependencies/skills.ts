import { notes, succeeds, under } from "../../install/support.js";
import { World } from "../../support/world.js";

export const FOLDER = ".agents/skills/a";

export const inline = (names, more = "") => `# /// script\n# dependencies = ${JSON.stringify(names)}\n${more}# ///\n`;

/**
 * Installs a skill, and gives a way to start each of some lines, whose `$` stands for the skill's folder. Under `exec` it
 * is a script skill. Under `run`, a manifest makes an action of each line.
 */
export async function installed(verb, files, lines, env, { lock = undefined } = {}) {
  const world = new World(under("../a", { "SKILL.md": notes("a"), ...files }));
  const action = (line) => ({
    command: line.split(" ").map((word) => word.replace("$", "{{ skill.dir }}")),
    protocol: "text",
  });
  const actions = Object.fromEntries(lines.map((line, at) => [`line${at}`, action(line)]));
  if (verb === "run") world.write({ "../a/skill.yaml": { actions } });
  const options = { env: typeof env === "function" ? env(world) : env };
  if (lock) world.write({ "skillcell.lock": lock });
  const added = await succeeds(world, lock ? ["install", "--frozen"] : ["add", "../a", "-y"], options);
  const start = (line) => {
    const words = line.replaceAll("$", world.path(FOLDER)).split(" ");
    const args =
      verb === "run"
        ? ["run", `a:line${lines.indexOf(line)}`, "--yes", "--raw"]
        : ["exec", "a", "--yes", "--", ...words];
    return world.cli(args, { ...options, stdin: "" });
  };
  /** What a line prints, or how it failed. */
  const output = async (line) => {
    const { status, stdout, stderr } = await start(line);
    return status === 0 ? stdout.trim() : `status ${status}: ${stderr}`;
  };
  return { world, added, options, start, output };
}
