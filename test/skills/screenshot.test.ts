/** @module-tag real */
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { expect, onTestFinished, test, vi } from "vitest";
import { needs } from "../support/processes.js";
import { serve } from "../support/server.js";
import { CHECKOUT, World } from "../support/world.js";

const html = (text) => (_request, response) =>
  response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(text);

/** The policy keeps the skill's wide `network` permission from opening anything but this test's servers. */
function camera(context, granted, ...others) {
  for (const program of ["bwrap", "chromium"]) needs(context, program);
  const world = new World().config({ policy: { allowedOrigins: [granted, ...others].map(({ origin }) => origin) } });
  const logs = [];
  const options = { yes: true, allow: [`network:${granted.origin}`], onLog: ({ message }) => logs.push(message) };
  return { world, options, logs };
}

test("it photographs a granted page once the selector shows, and the page cannot reach a second server", async (context) => {
  const second = await serve();
  const first = await serve(
    html(`<title>Héllo</title><body style="background: red"><img src="${second.origin}/a.png" hidden>
      <p id="late" hidden>.</p><script>
        alert("in the way");
        fetch("${second.origin}/b").finally(() => setTimeout(() => { document.body.style.background = "blue"; late.hidden = false; }, 500));
      </script>`),
  );
  const { world, options, logs } = camera(context, first, second);
  const input = { url: first.origin, path: "shots/a b.png", selector: "#late", width: 320, height: 200 };
  expect(await world.output("web-screenshot", input, options)).toEqual({
    path: "shots/a b.png",
    url: `${first.origin}/`,
    title: "Héllo",
    status: 200,
    blocked: [second.origin],
  });
  const { data, info } = await sharp(world.path(input.path)).raw().toBuffer({ resolveWithObject: true });
  expect([info.width, info.height, ...data.subarray(0, 3)]).toEqual([320, 200, 0, 0, 255]);
  expect(Object.keys(world.tree())).toEqual(["shots", "shots/a b.png"]);
  expect(second.requests).toEqual([]);
  // The browser asked for nothing of its own.
  expect(logs.filter((message) => !message.includes(second.origin))).toEqual([]);
});

test("a server that was not granted is refused, named or behind a redirect", async (context) => {
  const second = await serve();
  const first = await serve((_request, response) => response.writeHead(302, { location: second.origin }).end());
  const { world, options } = camera(context, first, second);
  for (const url of [second.origin, first.origin]) {
    expect(await world.error("web-screenshot", { url }, options)).toMatchObject({
      code: "skill_failed",
      hint: `\`--allow network:${second.origin}\` opens it.`,
      details: { type: "not_granted" },
    });
  }
  expect([second.requests, existsSync(world.path("screenshot.png"))]).toEqual([[], false]);
});

test("it gives a proxy its password when asked", async (context) => {
  for (const program of ["bwrap", "chromium"]) needs(context, program);
  // The proxy stands within the jail, which has no network.
  const wrapper = `import { createServer } from "node:http";
    const proxy = createServer(({ headers }, response) => headers["proxy-authorization"] === "Basic " + btoa("skill:word")
      ? response.writeHead(200, { "content-type": "text/html" }).end("<title>Seen</title>")
      : response.writeHead(407, { "proxy-authenticate": 'Basic realm="jail"' }).end());
    await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve));
    process.env.HTTP_PROXY = "http://skill:word@127.0.0.1:" + proxy.address().port;
    await import("./main.mjs");
    process.exit();`;
  const world = new World({ "skills/copy/wrapper.mjs": wrapper });
  cpSync(join(CHECKOUT, "skills/web-screenshot"), world.path("skills/copy"), { recursive: true });
  const manifest = world.read("skills/copy/skill.yaml").replace("main.mjs", "wrapper.mjs").replace("[network, ", "[");
  world.write({ "skills/copy/skill.yaml": manifest });
  const output = await world.output("./skills/copy", { url: "http://127.0.0.1:8080" }, { yes: true });
  expect(output).toMatchObject({ title: "Seen", status: 200 });
});

test("where the jail allows Chromium no socket, the failure says so", async (context) => {
  for (const program of ["socat", "rg"]) needs(context, program);
  vi.stubEnv("SKILLCELL_JAIL", "sandbox-runtime");
  onTestFinished(() => vi.unstubAllEnvs());
  const page = await serve(html("<p>text"));
  const { world, options } = camera(context, page);
  expect((await world.error("web-screenshot", { url: page.origin }, options)).message).toContain("socket() failed");
});

test.for([
  ["invalid_url", { url: "file:///a.html" }],
  ["invalid_path", { path: "../a.png" }],
  ["invalid_selector", { selector: "p[" }],
  ["selector_timeout", { selector: "#never", wait_ms: 8000 }],
])("it fails with %s, and writes nothing", async ([type, input], context) => {
  const page = await serve(html("<p>text"));
  const { world, options } = camera(context, page);
  expect((await world.error("web-screenshot", { url: page.origin, ...input }, options)).details.type).toBe(type);
  expect(world.tree()).toEqual({});
});

test("a server that never answers is `load_timeout`", async (context) => {
  const silent = await serve(() => undefined);
  const { world, options } = camera(context, silent);
  expect(await world.error("web-screenshot", { url: silent.origin, wait_ms: 300 }, options)).toMatchObject({
    retryable: true,
    details: { type: "load_timeout" },
  });
});
