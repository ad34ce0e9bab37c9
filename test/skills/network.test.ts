import { expect, test } from "vitest";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";

/** Each page is a status, its headers and its body. */
async function site(pages) {
  const { origin, requests } = await serve((request, response) => {
    const [status, headers, body] = pages[request.url];
    response.writeHead(status, headers).end(body);
  });
  const world = new World();
  const options = { yes: true, allow: [`network:${origin}`] };
  const output = (skill, path, more = {}) => world.output(skill, { url: origin + path, ...more }, options);
  const error = (skill, path, more = {}) => world.error(skill, { url: origin + path, ...more }, options);
  return { world, origin, requests, output, error };
}

const type = (value) => ({ "content-type": value });

test("http-client sends JSON and text, and reads JSON without losing digits", async () => {
  const headers = { ...type("application/problem+json"), "set-cookie": ["a=1", "b=2"] };
  const { output, requests, origin } = await site({ "/": [201, headers, '\ufeff{"id": 9007199254740993}'] });
  const answer = await output("http-client", "/", { method: "patch", headers: { "X-A": "1" }, body: { a: 1 } });
  expect(answer).toMatchObject({
    status: 201,
    url: `${origin}/`,
    headers: { "set-cookie": "a=1\nb=2" },
    data: { id: "9007199254740993" },
    data_format: "json",
    numbers_as_text: ["/id"],
  });
  expect(answer.timings.total_ms).toBeGreaterThanOrEqual(answer.timings.headers_ms);
  for (const body of ["[9007199254740993]", "plain"]) await output("http-client", "/", { method: "POST", body });
  expect(requests).toMatchObject([
    { method: "PATCH", headers: { "x-a": "1", ...type("application/json") }, body: '{"a":1}' },
    { headers: type("application/json"), body: "[9007199254740993]" },
    { headers: type("text/plain;charset=UTF-8"), body: "plain" },
  ]);
});

test("http-client keeps bodies that are not what they claim", async () => {
  const { output } = await site({
    "/broken": [200, type("application/json"), "{"],
    "/latin": [200, type("text/plain; charset=iso-8859-1"), Buffer.from([0xe9])],
    "/bytes": [200, {}, Buffer.from([255, 0])],
  });
  expect(await output("http-client", "/broken")).toMatchObject({ data: "{", data_format: "text" });
  expect(await output("http-client", "/broken", { method: "HEAD" })).toMatchObject({ status: 200, data: "" });
  expect(await output("http-client", "/latin")).toMatchObject({ data: "é" });
  expect(await output("http-client", "/bytes")).toMatchObject({ data: "/wA=", data_format: "base64" });
});

test("http-client fails on 429 and 5xx only when asked to", async () => {
  const { output, error } = await site({ "/404": [404], "/429": [429, { "retry-after": "3" }], "/503": [503] });
  expect((await output("http-client", "/503")).status).toBe(503);
  expect((await output("http-client", "/404", { retryable: true })).status).toBe(404);
  expect((await error("http-client", "/503", { retryable: true })).retryable).toBe(true);
  expect(await error("http-client", "/429", { retryable: true })).toMatchObject({
    code: "skill_failed",
    retryable: true,
    details: { type: "http_error", status: 429, retry_after: "3" },
  });
});

test("http-client explains a request that cannot be made", async () => {
  const { error, requests } = await site({});
  for (const more of [{ url: "/path" }, { body: "x" }, { method: "a b" }, { headers: { "a b": "c" } }]) {
    expect((await error("http-client", "/", more)).details.type).toBe("invalid_request");
  }
  expect(requests).toEqual([]);
});

test("fetch-webpage follows redirects and decodes the page, for extract-links", async () => {
  const { output, world, origin } = await site({
    "/": [302, { location: "/docs/" }],
    "/docs/": [200, type("text/html"), Buffer.from('<meta charset="windows-1252"><a href="caf\xe9">', "latin1")],
    "/plain": [200, type("text/html"), "\ufeff日本"],
  });
  const page = await output("fetch-webpage", "/");
  expect(await world.output("extract-links", { html: page.body, base_url: page.url })).toEqual({
    links: [`${origin}/docs/caf%C3%A9`],
  });
  expect((await output("fetch-webpage", "/plain")).body).toBe("日本");
});

test("fetch-webpage fails on an error page, and on what is not text", async () => {
  const { error } = await site({ "/404": [404], "/503": [503], "/png": [200, type("image/png"), "x"] });
  expect(await error("fetch-webpage", "/404")).toMatchObject({ retryable: false, details: { status: 404 } });
  expect(await error("fetch-webpage", "/503")).toMatchObject({ retryable: true, details: { type: "http_error" } });
  expect((await error("fetch-webpage", "/png")).details.type).toBe("not_text");
  expect((await error("fetch-webpage", "", { url: "page" })).details.type).toBe("invalid_url");
});

test.each(["http-client", "fetch-webpage"])("%s needs approval, and a local server must be named", async (skill) => {
  const { world, origin, requests } = await site({});
  expect((await world.error(skill, { url: origin })).code).toBe("approval_required");
  expect((await world.error(skill, { url: origin }, { yes: true })).code).toBe("permission_denied");
  expect(requests).toEqual([]);
});
