import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, World } from "../support/world.js";

const read = (page) => readFileSync(join(CHECKOUT, page), "utf8");
const block = (page, language) => new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "s").exec(read(page))[1];

test("the README shows the real output of its first command, in the checkout itself", async () => {
  const { stdout, stderr } = await new World().cli(["run", "git-diff-analyzer", "--diff_output", "-"], {
    cwd: CHECKOUT,
    stdin: read("examples/login.diff"),
  });
  expect([stderr, JSON.parse(stdout)]).toEqual(["", JSON.parse(block("README.md", "json"))]);
});

test("the guide's skill runs", async () => {
  const world = new World({ "README.md": "# Title" });
  await world.cli(["init", "first-heading"]);
  const page = "docs/writing-a-skill.md";
  world.write({
    "skills/first-heading/skill.yaml": block(page, "yaml"),
    "skills/first-heading/execute.ts": block(page, "ts"),
  });
  expect(await world.cli(["run", "first-heading", "README.md"])).toEqual({
    status: 0,
    stdout: '{"heading":"Title"}\n',
    stderr: "",
  });
});

test("the example configuration loads without a warning", async () => {
  expect(await new World().config(block("docs/configuration.md", "yaml")).cli(["list"])).toMatchObject({
    status: 0,
    stderr: "",
  });
});

test("each link between pages leads somewhere", () => {
  const pages = ["README.md", ...readdirSync(join(CHECKOUT, "docs")).map((name) => `docs/${name}`)];
  const links = pages.flatMap((page) =>
    Array.from(read(page).matchAll(/\]\(([^):#]+)[^)]*\)/g), ([, link]) =>
      link.startsWith("http") ? page : join(dirname(page), link),
    ),
  );
  expect(links.filter((link) => !existsSync(join(CHECKOUT, link)))).toEqual([]);
});
