/** @module-tag real */
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { CHECKOUT, World } from "../../support/world.js";
import { npmBuild } from "./build.js";

const packagesOf = (folder) => JSON.parse(readFileSync(join(CHECKOUT, folder, "package.json"), "utf8")).devDependencies;

test.for(["templates/wasm", "examples/markdown"])(
  "%s asks for the packages that these tests build it with",
  (folder) => {
    expect(packagesOf(".")).toMatchObject(packagesOf(folder));
  },
);

test("the skill that `init` makes builds with npm, and runs", { timeout: 180_000 }, async () => {
  const world = new World();
  await world.cli(["init", "greet", "--kind", "wasm"]);
  await npmBuild(world.path("skills/greet"));
  expect(await world.cli(["run", "greet"])).toEqual({
    status: 0,
    stdout: '{"greeting":"Hello, world!"}\n',
    stderr: "",
  });
  const name = '"好"\n😀'.repeat(5000);
  expect(await world.output("greet", { name })).toEqual({ greeting: `Hello, ${name}!` });
});

const DOCUMENTS = [
  "",
  "# Title\n\nSome *light*, **heavy** and ***both***,\nwith `a < b` and 好 😀.\r\n\r\n---\n####### seven",
  "snake_case_name, 2 * 3 * 4, \\*plain\\*, *a **b** c*, **open, _under_ and `` a`b ``",
  '[a *link*](https://example.com/?a=1&b=2), ![alt](a.png), [no link], [bad](javascript:x) <b>"raw"</b>',
  "- one\n- two\n  - nested\n  - more\n- three\n\nAfter\n\n3. c\n4. d\n\n+ loose\n\n+ list\n\n  of paragraphs",
  "> quoted\n> > deeper\n>\n> - item\n\n```js\nif (a < b) {}\n\n  *kept*\n```\n~~~\nunclosed\n",
];

test("the Markdown example builds with npm, and renders as markdown-it does", { timeout: 180_000 }, async () => {
  const world = new World();
  const source = join(CHECKOUT, "examples/markdown");
  cpSync(source, world.path("skills/markdown"), {
    recursive: true,
    filter: (path) => path !== join(source, "node_modules"),
  });
  await npmBuild(world.path("skills/markdown"));
  for (const markdown of DOCUMENTS)
    expect((await world.output("markdown", { markdown })).html).toBe(new MarkdownIt().render(markdown));
  const { html } = await world.output("markdown", { markdown: `${">".repeat(5000)} deep` });
  expect(html.match(/<blockquote>/g)).toHaveLength(32);
});
