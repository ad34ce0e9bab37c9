import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../support/server.js";
import { CHECKOUT, World } from "../support/world.js";

function example(name) {
  const world = new World();
  cpSync(join(CHECKOUT, "examples", name), world.workspace, { recursive: true });
  return world;
}

test("`analyze-project` reports on this repository, with no approval", async () => {
  const { output } = await new World().json(["run", "analyze-project"], { cwd: CHECKOUT });
  const { version, dependencies } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  expect(output.stack).toEqual({ frameworks: ["React"], builders: ["Vite", "esbuild"], state: ["SWR"] });
  for (const line of ["# skillcell\n", `| Version | ${version} |`, "- TypeScript\n", `| deno | ${dependencies.deno} |`])
    expect(output.markdown).toContain(line);
});

test("`check-links` sorts the slow, broken and redirecting links of a site", async () => {
  const unnamed = await serve();
  const links = [
    "ok",
    "slow",
    "gone",
    "moved",
    "moved-away",
    "stuck",
    "loop",
    "no-head",
    `${unnamed.origin}/`,
    "#top",
    "ok",
  ];
  const { origin } = await serve(({ url, method }, response) => {
    const location = { "/moved": "/ok", "/moved-away": "/gone", "/loop": "/loop" }[url];
    if (url === "/")
      response.setHeader("content-type", "text/html").end(links.map((href) => `<a href="${href}">x</a>`).join(""));
    else if (location) response.writeHead(302, { location }).end();
    else if (url === "/slow") setTimeout(() => response.end(), 1600);
    else if (url === "/no-head") response.writeHead(method === "HEAD" ? 405 : 200).end();
    else if (url !== "/stuck") response.writeHead(url === "/gone" ? 404 : 200).end("body");
  });
  const input = { url: origin, slow_ms: 1500, timeout_ms: 3500 };
  const { checked, ...lists } = await new World().output("check-links", input, {
    yes: true,
    allow: [`network:${origin}`],
  });
  const named = Object.entries(lists).map(([name, all]) => [
    name,
    all.map(({ url, error, status }) => `${url.replace(origin, "")} ${error ?? status}`),
  ]);
  expect([checked, unnamed.requests, Object.fromEntries(named)]).toEqual([
    9,
    [],
    {
      broken: ["/gone 404", "/moved-away 404", "/stuck timeout", "/loop failed"],
      redirected: ["/moved 200", "/moved-away 404"],
      slow: ["/slow 200"],
      refused: [`${unnamed.origin}/ refused`],
    },
  ]);
});

test("`perf-analyzer` reads a real result of `http-client`", async () => {
  const body = gzipSync("x".repeat(5000));
  const headers = {
    "content-type": "text/html",
    "content-encoding": "gzip",
    "content-length": body.length,
    etag: '"1"',
  };
  const { origin } = await serve((_request, response) => response.writeHead(200, headers).end(body));
  const world = new World();
  const response = await world.output("http-client", { url: origin }, { yes: true, allow: [`network:${origin}`] });
  expect(await world.output("perf-analyzer", response)).toMatchObject({
    ...{ ttfb_ms: response.timings.headers_ms, size_bytes: 5000, transfer_bytes: body.length, compression: "gzip" },
    caching: { validator: true },
  });
});

test("`analyze-javascript-bundle` is cached by the file's content", async () => {
  const world = new World();
  const seen = [];
  for (const name of ["a", "a", "b"]) {
    const { output, run } = await world
      .write({ "x.js": `export const ${name} = 1` })
      .run("analyze-javascript-bundle", { path: "x.js" });
    seen.push([...output.exports, run.cached]);
  }
  expect(seen).toEqual([
    ["a", undefined],
    ["a", true],
    ["b", undefined],
  ]);
});

test("the onboarding example parks for its laptop, and leaves nothing when that fails", async () => {
  const world = example("onboarding");
  const services = spawn(process.execPath, [world.path("services.mjs"), "0"]);
  onTestFinished(() => services.kill());
  const origin = String(await once(services.stdout, "data")).trim();
  const records = async () => Object.keys(await (await fetch(origin)).json()).map((id) => id.split("/")[1]);
  await world.cli(["approve", "onboard"]);
  const onboard = async (...more) => {
    const args = ["run", "onboard", "new@example.com", "--origin", origin, "--allow", `network:${origin}`, ...more];
    expect((await world.json(args)).error.code).toBe("confirmation_required");
    return world.json(["runs", "confirm", "last"]);
  };
  expect([(await onboard("--laptop", "sold-out")).error.details.undone.length, await records()]).toEqual([3, []]);
  expect((await onboard()).ok).toBe(true);
  expect(await records()).toEqual(["accounts", "memberships", "memberships", "laptops", "mail"]);
});

test("the build example skips its step for Windows", async () => {
  const world = example("build");
  expect((await world.json(["run", "./build.yaml", "--yes"])).output).toEqual({
    cycles: 0,
    todos: 0,
    files: ["out/main.js"],
  });
  expect(Object.keys(world.tree("out"))).toEqual(["main.js"]);
});
