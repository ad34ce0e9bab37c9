/** @module-tag real */
import { beforeAll, describe, expect, test } from "vitest";
import { served } from "../transports/support.js";
import { expectAccessible, opened, QUIET, sharedWorld } from "./support.js";

const withFields = (properties, more = {}) => ({ input: { type: "object", properties, ...more } });

const newWorld = sharedWorld();
let [world, server, made] = [undefined, undefined, 0];
beforeAll(async () => {
  world = newWorld({ "skills/.keep": "" });
  server = await served(world);
});

/** The form of a skill that returns its input. `sent` runs it, and gives the body that left the page. */
async function formOf(fields, more = {}) {
  const skill = `echo-${made++}`;
  const edit = (changed) => world.skill(skill, "return input", withFields(changed, more));
  edit(fields);
  const view = await opened(server, `/skills/${skill}/test`);
  const { page, press, card } = view;
  const bodies = [];
  page.on("request", (request) => request.method() === "POST" && bodies.push(request.postData()));
  const field = (name) => page.getByLabel(name, { exact: true });
  async function type(name, text) {
    await field(name).press("Control+A");
    await field(name).press("Delete");
    await field(name).pressSequentially(text);
  }
  async function sent() {
    const [response] = await Promise.all([page.waitForResponse(/execute/), press("Run")]);
    await page.locator('.run-bar [type="submit"][aria-disabled="false"]').waitFor();
    await page.locator(".verdict").waitFor();
    return response.request().postDataJSON();
  }
  const show = (name) => card("Input").getByRole("button", { name, exact: true }).click();
  return { ...view, bodies, field, type, sent, show, edit };
}

describe("typed key by key", () => {
  test("a number is sent as it was typed, and one that JSON would round is refused", async () => {
    const { field, type, sent, show, press, shows, bodies, seen } = await formOf({
      n: { type: "number" },
      either: { oneOf: [{ type: "number" }, { type: "string" }] },
      any: {},
    });
    for (const text of ["-0.5", "-.5", "0.00000015", "1e3", "10.50", "1080"]) {
      await type("n", text);
      await type("either", text);
      expect([await field("n").inputValue(), await sent()]).toEqual([text, { n: Number(text), either: Number(text) }]);
    }
    for (const key of ["Home", "Delete", "2"]) await field("n").press(key);
    expect((await sent()).n).toBe(2080);

    const runs = bodies.length;
    for (const [name, text, words] of [
      ["n", "1234567890123456789", "has more digits than a JSON number keeps"],
      ["n", "1e999", "too large for JSON"],
      ["any", "[1234567890123456789]", "has more digits than a JSON number keeps"],
    ]) {
      await type(name, text);
      await press("Run");
      await shows(words);
      await type(name, "");
    }
    await show("JSON");
    await type("Input as JSON", '{"n": 1234567890123456789}');
    await press("Run");
    await shows("1234567890123456789 has more digits than a JSON number keeps; write it as a string");
    expect([bodies.length, seen]).toEqual([runs, QUIET]);
  });

  test("half-typed JSON stays through an edit and a change of view, and what is shown is what is sent", async () => {
    const fields = { headers: { type: "object" }, mode: { enum: ["a", "b"] }, old: { type: "string" } };
    const nested = (name) => ({ type: "object", properties: { [name]: { type: "string" } } });
    const { field, type, sent, show, edit, shows, seen } = await formOf({ ...fields, group: nested("inner") });
    await type("headers", '{"a": ');
    await type("old", "one");
    await type("inner", "two");
    await field("mode").selectOption({ label: "b" });
    edit({ headers: fields.headers, mode: { enum: ["a"] }, renamed: fields.old, group: nested("moved") });
    await field("renamed").waitFor();
    await show("JSON");
    await show("Form");
    await field("headers").press("End");
    await field("headers").pressSequentially("1}");
    expect(await field("mode").locator(":checked").textContent()).toBe("b (not a valid choice)");
    expect(await sent()).toEqual({ headers: { a: 1 }, mode: "b" });
    await shows('mode must be one of "a"');

    await show("JSON");
    await type("Input as JSON", '{"renamed": "", "extra": [1], "group": {"hidden": ');
    edit({ renamed: fields.old, group: nested("moved"), added: fields.old });
    await show("Form");
    await field("added").waitFor();
    await show("JSON");
    await field("Input as JSON").press("Control+End");
    await field("Input as JSON").pressSequentially("null}}");
    await show("Form");
    const shown = await Promise.all(["renamed", "extra", "hidden"].map((name) => field(name).inputValue()));
    expect(shown.map((text) => JSON.parse(text))).toEqual(["", [1], null]);
    await type("extra", "");
    expect(await sent()).toEqual({ renamed: "", group: { hidden: null } });
    expect(seen).toEqual(QUIET);
  });

  test("defaults, constants, texts that look like numbers, lists and passwords", async () => {
    const branch = (kind, more) => ({ properties: { kind: { const: kind }, ...more }, required: ["kind"] });
    const { page, field, type, sent, press, card, shows, seen } = await formOf({
      options: { type: "object", properties: { depth: { type: "integer", default: 2 } } },
      proxy: { type: "object", properties: { host: { type: "string" }, port: { default: 80 } }, required: ["host"] },
      shape: { type: "object", oneOf: [branch("circle"), branch("square", { side: { type: "number", default: 1 } })] },
      version: { type: ["string", "number"] },
      sizes: { type: "array", items: { type: "integer" } },
      secret: { type: "string", format: "password" },
    });
    expect(await sent()).toEqual({ options: {} });
    await card("Output").getByRole("button", { name: "JSON" }).click();
    expect(JSON.parse(await card("Output").locator("pre").textContent())).toEqual({ options: { depth: 2 } });

    await field("Form of shape").selectOption({ label: "circle" });
    expect((await sent()).shape).toEqual({ kind: "circle" });
    await field("Form of shape").selectOption({ label: "square" });
    expect([await field("kind").inputValue(), (await sent()).shape]).toEqual(["square", { kind: "square", side: 1 }]);
    for (const [text, value] of [
      ["1.10", "1.10"],
      ["true", "true"],
      ["1.5", 1.5],
    ]) {
      await type("version", text);
      expect((await sent()).version).toBe(value);
    }

    await type("secret", "hunter2");
    expect([await field("secret").getAttribute("type"), (await sent()).secret]).toEqual(["password", "hunter2"]);
    for (const [at, text] of ["many", "7"].entries()) {
      await press("Add to sizes");
      await type(`sizes[${at}]`, text);
    }
    await sent();
    await shows("must be integer", card("Input"));
    await expectAccessible(page);
    await press("Remove sizes[0]");
    expect(await card("Input").locator(".field-error").count()).toBe(0);
    expect([(await sent()).sizes, seen]).toEqual([[7], QUIET]);
  });
});

test("the JSON view hides each password of the form, and sends it", async () => {
  const password = { type: "string", format: "password" };
  const { field, type, sent, show, press } = await formOf({
    pin: { format: "password" },
    keys: { type: "array", items: password },
  });
  await type("pin", "1234");
  await press("Add to keys");
  await type("keys[0]", "hunter2");
  expect(await field("pin").getAttribute("type")).toBe("password");
  await show("JSON");
  const shown = async () => JSON.parse(await field("Input as JSON").inputValue());
  expect(await shown()).toEqual({ pin: "<hidden password 1>", keys: ["<hidden password 2>"] });
  expect(await sent()).toEqual({ pin: "1234", keys: ["hunter2"] });

  await type("Input as JSON", '{"keys": ["typed", "<hidden password 2>"]}');
  expect(await sent()).toEqual({ keys: ["typed", "hunter2"] });
  await show("Form");
  expect(await field("keys[1]").inputValue()).toBe("hunter2");
  await show("JSON");
  expect(await shown()).toEqual({ keys: ["<hidden password 1>", "<hidden password 2>"] });
  expect(await sent()).toEqual({ keys: ["typed", "hunter2"] });
});

test("a double click or a held key starts one run, and the choice to keep no input lasts", async () => {
  const { page, field, type, sent, follow, shows, bodies } = await formOf({ n: { type: "number" } });
  await field("Keep input and output").uncheck();
  await type("n", "1");
  await sent();
  await page.getByRole("button", { name: "Run", exact: true }).dblclick({ delay: 200 });
  await field("n").focus();
  await page.keyboard.down("Control");
  for (let repeats = 0; repeats < 3; repeats++) {
    await page.keyboard.down("Enter");
    await page.waitForTimeout(150);
  }
  for (const key of ["Enter", "Control"]) await page.keyboard.up(key);
  await follow("Open the run");
  await shows("Its input was not kept");
  expect(bodies).toHaveLength(3);
  await page.goBack();
  expect(await field("Keep input and output").isChecked()).toBe(false);
  await sent();
  expect((await server.ask("/runs/last")).body).not.toHaveProperty("input");
});

test("only an entry point that needs approval says so, and its dry run shows only the refusal", async () => {
  const actions = { read: { entry: "execute.ts" }, write: { entry: "execute.ts", permissions: ["fs-write"] } };
  world.skill("notes", "return 'done'", { actions });
  const { page, press, card, shows } = await opened(server, "/skills/notes:write/test");
  await shows(`skillcell approve notes --workspace ${world.workspace}`);
  await press("Dry run");
  await shows("approval_required");
  expect([await card("What it would have done").count(), await card("Use of limits").count()]).toEqual([0, 0]);
  for (const path of ["/skills/notes:read/test", "/skills/notes/test"]) {
    await page.goto(server.url + path);
    await press("Run");
    await shows("done", card("Output"));
    expect(await page.getByText(/approval/).count()).toBe(0);
  }
});
