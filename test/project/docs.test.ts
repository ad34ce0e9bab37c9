import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { COMMANDS, COMMON_FLAGS } from "../../src/cli/program.js";
import { readContract } from "../../src/manifest/read-contract.js";
import { configShape, readConfigText } from "../../src/policy/config-shape.js";
import { CHECKOUT, World } from "../support/world.js";

const read = (page) => readFileSync(join(CHECKOUT, page), "utf8");
const PAGES = [
  "README.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  "SECURITY.md",
  ...readdirSync(join(CHECKOUT, "docs")).map((name) => `docs/${name}`),
].filter((name) => name.endsWith(".md"));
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
  const links = PAGES.flatMap((page) =>
    Array.from(read(page).matchAll(/\]\(([^):#]+)[^)]*\)/g), ([, link]) =>
      link.startsWith("http") ? page : join(dirname(page), link),
    ),
  );
  expect(links.filter((link) => !existsSync(join(CHECKOUT, link)))).toEqual([]);
});

test("each command that a page shows exists, with its flags", () => {
  const lines = PAGES.filter((page) => page !== "docs/commands.md").flatMap(
    (page) => read(page).match(/(?<=(?:^|`|\| |\$ )skillcell )[a-z][^`\n#|]*/gm) ?? [],
  );
  const isWrong = (line) => {
    const command = COMMANDS.find(({ name }) => `${line} `.startsWith(`${name} `) || name.startsWith(`${line} `));
    const known = `${[...(command?.flags ?? []), ...COMMON_FLAGS].map(({ usage }) => usage).join(" ")} --help `;
    const flags = line.replace(/".*?"|'.*?'| -- .*/g, "").match(/(?<= )--[\w-]+/g) ?? [];
    // The other flags of `run` are a skill's fields.
    return !command || (command.name !== "run" && flags.some((flag) => !known.includes(`${flag} `)));
  };
  expect([lines.length > 50, lines.filter(isWrong)]).toEqual([true, []]);
});

test("each manifest and configuration that a page shows loads with no problem", () => {
  const blocks = PAGES.flatMap((page) =>
    Array.from(read(page).matchAll(/```yaml\n(.*?)```/gs), ([, text]) => [page, text]),
  );
  const faults = blocks.flatMap(([page, text]) => {
    const keys = Object.keys(parse(text));
    const files = {
      folder: page,
      manifest: { name: "skill.yaml", text },
      ignored: [],
      companions: [],
      hashes: {},
      errors: [],
    };
    const isManifest = keys.some((key) => /^(?:entry|command|steps|url|actions)$/.test(key));
    const isConfig = keys.every((key) => key in configShape.shape);
    const { errors = [], warnings = [] } = isConfig
      ? readConfigText(page, text, "user")
      : isManifest
        ? readContract(files)
        : {};
    return [...errors, ...warnings];
  });
  expect([blocks.length > 10, faults]).toEqual([true, []]);
});

test("each file and folder that the pages for contributors name exists", () => {
  const named = ["docs/architecture.md", "CONTRIBUTING.md"].flatMap(
    (page) => read(page).match(/(?<=`)[\w.-]+\/[\w./-]*(?=`)/g) ?? [],
  );
  const isMissing = (path) => !["", "src"].some((root) => existsSync(join(CHECKOUT, root, path)));
  expect([named.length > 50, named.filter(isMissing)]).toEqual([true, []]);
});
