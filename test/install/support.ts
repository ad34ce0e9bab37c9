import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect } from "vitest";

export const notes = (name, body = "Do it.") => `---\nname: ${name}\ndescription: About ${name}.\n---\n${body}\n`;

/** The files of a typed skill that returns its version. */
export function typed(name, version, manifest = {}, folder = "") {
  return {
    [`${folder}skill.yaml`]: { name, version, entry: "execute.ts", ...manifest },
    [`${folder}execute.ts`]: `export const execute = () => ${JSON.stringify(version)};`,
  };
}

export function under(folder, files) {
  return Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));
}

/** A git repository beside a world's workspace. */
export class Repository {
  constructor(world, files, name = "upstream") {
    Object.assign(this, { world, folder: `../${name}`, path: world.path(`../${name}`) });
    this.url = pathToFileURL(this.path).href;
    world.write(under(this.folder, files));
    this.git("init", "-q", "-b", "main");
    this.commit();
  }

  git(...args) {
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    return execFileSync("git", [...identity, ...args], { cwd: this.path, encoding: "utf8" }).trim();
  }

  /** `null` deletes a file. */
  commit(files = {}) {
    for (const [name, content] of Object.entries(under(this.folder, files)))
      content === null ? rmSync(this.world.path(name)) : this.world.write({ [name]: content });
    this.git("add", "-Af");
    this.git("commit", "-q", "--allow-empty", "-m", "Change");
    return this.git("rev-parse", "HEAD");
  }
}

async function answerTo(world, args, options) {
  const { status, stdout } = await world.cli([...args, "--json"], options);
  return { status, ...JSON.parse(stdout) };
}

export async function succeeds(world, args, options?) {
  const answer = await answerTo(world, args, options);
  expect(answer.error).toBeUndefined();
  expect(answer.status).toBe(0);
  return answer;
}

export async function fails(world, args, code, options?) {
  const { status, error } = await answerTo(world, args, options);
  expect(error).toMatchObject({ code });
  expect(status).not.toBe(0);
  return error;
}

export const locked = (world) => JSON.parse(world.read("skillcell.lock")).skills;
