import { expect, test } from "vitest";
import { World } from "../support/world.js";

const asSaved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;

/** The output, which must be the same for text with a byte-order mark and CRLF. */
async function outputOf(world, skill, field, text, more = {}) {
  const output = await world.output(skill, { [field]: text, ...more });
  expect(await world.output(skill, { [field]: asSaved(text), ...more })).toEqual(output);
  return output;
}

test("json-parse agrees with JSON.parse, and names the place of a problem", async () => {
  const world = new World();
  for (const text of ["null", '"é\\n"', '{\n"a": [1.0, 1e3, 0.1, {"b": 1, "b": 2}], "__proto__": {"x": 1}}']) {
    const output = await outputOf(world, "json-parse", "text", text);
    expect(JSON.stringify(output)).toBe(JSON.stringify({ data: JSON.parse(text) }));
  }
  for (const text of ["", "[1,]", "// x\n1", "01", "1 2", '"a\nb"', "[".repeat(1e5)]) {
    expect((await world.error("json-parse", { text })).details.type).toBe("invalid_json");
  }
  expect((await world.error("json-parse", { text: '{\n  "a" 1}' })).message).toBe(
    "Invalid JSON at line 2, column 7: colon expected.",
  );
  expect(await world.output("json-parse", { text: "[1, /* x */]", lenient: true })).toEqual({ data: [1] });
});

test("json-parse keeps every digit", async () => {
  const text = '{"a/b": [1, 9007199254740993, 1e999, 1e-999, 0.12345678901234567890]}';
  expect(await new World().output("json-parse", { text })).toEqual({
    data: { "a/b": [1, "9007199254740993", "1e999", "1e-999", "0.12345678901234567890"] },
    numbers_as_text: ["/a~1b/1", "/a~1b/2", "/a~1b/3", "/a~1b/4"],
  });
});

test("extract-json-from-markdown reads fenced blocks", async () => {
  const world = new World();
  const markdown = [
    "```\n[0]\n```",
    "```js\n{}\n```",
    '- item\n\n  ~~~JSON title\n  {"url": "http://a/,]", // note\n  "tick": "```",}\n  ~~~',
    "```json\n{oops}\n```",
  ].join("\n");
  const data = { url: "http://a/,]", tick: "```" };
  expect(await outputOf(world, "extract-json-from-markdown", "markdown", markdown)).toEqual({
    data,
    blocks: [
      { line: 2, data: [0] },
      { line: 10, data },
    ],
    problems: [{ line: 14, message: expect.stringContaining("line 14") }],
  });
  expect((await world.output("extract-json-from-markdown", { markdown: ' {"a": 1,}' })).data).toEqual({ a: 1 });
  const typeOf = async (text) => (await world.error("extract-json-from-markdown", { markdown: text })).details.type;
  expect(await typeOf("[a link](x)")).toBe("no_json");
  expect(await typeOf("```json\n{\n```")).toBe("invalid_json");
});

test("text-extract-frontend-stack names tools by their packages", async () => {
  const world = new World();
  const stackOf = (manifest) =>
    outputOf(world, "text-extract-frontend-stack", "content", JSON.stringify(manifest, null, 2));
  const dependencies = { react: "1", "react-dom": "1", "@reduxjs/toolkit": "1", "react-redux": "1", "vue-like": "1" };
  expect(await stackOf({ dependencies, devDependencies: { vite: "1" } })).toEqual({
    frameworks: ["React"],
    builders: ["Vite"],
    state: ["Redux"],
  });
  expect((await stackOf({ dependencies: { react: "1", "react-native": "1" } })).frameworks).toEqual(["React Native"]);
  expect((await stackOf({ dependencies: { react: "npm:@preact/compat@1" } })).frameworks).toEqual(["Preact"]);
  expect(await stackOf({ dependencies: null })).toEqual({ frameworks: [], builders: [], state: [] });
  const { details } = await world.error("text-extract-frontend-stack", { content: "package.json" });
  expect(details.type).toBe("invalid_package");
});

test("text-extract-keywords tells technologies from words", async () => {
  const world = new World();
  const keywordsOf = async (text) => (await outputOf(world, "text-extract-keywords", "content", text)).keywords;
  expect(await keywordsOf("# App\nIn **Go**, C++17, C# and javascript. 使用React\nNative和postgres, on k8s.")).toEqual([
    "Go",
    "C++",
    "C#",
    "JavaScript",
    "React Native",
    "PostgreSQL",
    "Kubernetes",
  ]);
  expect(
    await keywordsOf("Go to index.html and react to the rest. Trust https://x.dev/docker in a scalable way."),
  ).toEqual([]);
});

test("markdown-generate makes tables, lists and sections", async () => {
  const data = { total: 2, files: [{ path: "a_b.ts" }, { path: "c", constructor: [1] }], tags: ["# x"], none: [] };
  expect((await new World().output("markdown-generate", { title: "Report", data })).markdown).toBe(
    [
      "# Report",
      "| Field | Value |\n| --- | --- |\n| total | 2 |",
      "## files",
      "| path | constructor |\n| --- | --- |\n| a_b.ts |  |\n| c | \\[1\\] |",
      "## tags",
      "- \\# x",
      "## none",
      "_None._\n",
    ].join("\n\n"),
  );
});

test("text stays text from markdown-generate through markdown-preview", async () => {
  const world = new World();
  const texts = ["a|b", "a\\|b\\", "<b>&amp;</b>", "<br>", "*a* __b__ `c` ~~d~~", "![a](b)", "1. x", "---", "a\r\nb #"];
  for (const text of texts) {
    const { markdown } = await world.output("markdown-generate", { title: text, data: { a: text, b: [text] } });
    const { html } = await world.output("markdown-preview", { markdown });
    const shown = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replace("\r", "<br>");
    for (const tag of ["h1", "td", "li"]) expect(html).toContain(`<${tag}>${shown}</${tag}>`);
  }
});

test("markdown-preview renders tables, footnotes and strikethrough", async () => {
  const markdown = "# Hi\n\n| a |\n| - |\n| ~~b~~ |\n\nText[^1] again[^1] [x](/y)\n\n[^1]: Note\n";
  const { html } = await outputOf(new World(), "markdown-preview", "markdown", markdown);
  const parts = ["<h1>Hi</h1>", "<td><s>b</s></td>", 'href="#fn1"', 'id="fn1"', 'href="#fnref1:1"', '<a href="/y">'];
  for (const part of parts) expect(html).toContain(part);
});

test("markdown-preview lets no markup or script URL through", async () => {
  const urls = ["javascript:x", "JaVa&#115;cript:x", "< javascript:x>", "data:text/html,x", "vbscript:x", "file:///x"];
  const markdown = [
    "<script>x</script>",
    '<img src=x onerror="x"> <br onclick="x"> <javascript:x>',
    ...urls.map((url) => `[a](${url}) ![a](${url})`),
  ].join("\n\n");
  const { html } = await new World().output("markdown-preview", { markdown });
  expect(new Set(html.match(/<[^>]*>/g))).toEqual(new Set(["<p>", "</p>"]));
});

test("extract-links gives each web link once", async () => {
  const world = new World();
  const html = `<A HREF="https://a.example?x=1&amp;y=2">\n<a href=/b><a href='\n../c ' href=no><area href="/b"/>
    <a href="#top"><a href="java\nscript:x"><a href="mailto:a@b.example"><a name=x><link href="s.css">
    <!-- <a href="/hidden"> --><script>"<a href='/hidden'>"</script>`;
  const linksOf = async (text, more?) => (await outputOf(world, "extract-links", "html", text, more)).links;
  expect(await linksOf(html)).toEqual(["https://a.example?x=1&y=2", "/b", "../c"]);
  const base_url = "https://site.example/d/e/";
  expect((await linksOf(html, { base_url })).slice(1)).toEqual(["https://site.example/b", "https://site.example/d/c"]);
  expect(await linksOf('<base href="/f/"><a href=g>', { base_url })).toEqual(["https://site.example/f/g"]);
  expect((await world.error("extract-links", { html, base_url: "site" })).details.type).toBe("invalid_url");
});

const many = (count, make) => Array.from({ length: count }, (_, at) => make(at));

test.each([
  ["extract-links", "open tags", () => ({ html: many(2e5, (at) => `<div><a href=/${at}></p>`).join("") })],
  ["json-parse", "a long number", () => ({ text: `[1${"0".repeat(2e6)}1, ${"1.50,".repeat(2e5)}1]` })],
  ["extract-json-from-markdown", "blocks", () => ({ markdown: "```json\n[1]\n```\n".repeat(5e4) })],
  ["text-extract-keywords", "mentions", () => ({ content: "Go to React and more ".repeat(2e5) })],
  ["markdown-generate", "distinct keys", () => ({ data: many(3e4, (at) => ({ [`key${at}`]: at })) })],
  ["markdown-preview", "footnotes", () => ({ markdown: many(2e4, (at) => `a[^${at}]\n\n[^${at}]: b\n\n`).join("") })],
  ["markdown-preview", "open brackets", () => ({ markdown: `[^a]: b\n\n${"[^".repeat(1e5)}` })],
])("%s stays within its limits on a large input: %s", async (skill, _what, input) => {
  await new World().output(skill, input());
});
