import { expect } from "vitest";
import { parse } from "yaml";
import { World } from "../../support/world.js";

export const SKILL_MD = "---\nname: kit\ndescription: Some scripts.\n---\n";

/** A world with the skill `kit`, which has these files and no manifest. */
export function kitOf(files) {
  const all = Object.entries({ "SKILL.md": SKILL_MD, ...files });
  return new World(Object.fromEntries(all.map(([name, text]) => [`skills/kit/${name}`, text])));
}

export async function adopted(files) {
  const world = kitOf(files);
  const report = await world.json(["adopt", "skills/kit"]);
  expect(report.error).toBeUndefined();
  const text = world.read("skills/kit/skill.yaml");
  return { world, report, text, actions: parse(text).actions };
}
