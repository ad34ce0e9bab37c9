/** @module-tag real */
import { execFileSync } from "node:child_process";
import { createServer } from "node:https";
import { expect, test } from "vitest";
import { needs } from "../../support/processes.js";
import { REGISTRY_SETTINGS } from "../../support/registry-settings.js";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";

/** Every name leads to the test's own server, and no query leaves the machine. */
const RESOLVER = `require("node:dns").promises.lookup = async () => [{ address: "127.0.0.1", family: 4 }];`;

const NODE = `import https from "node:https";
import tls from "node:tls";
import axios from "axios";
const url = new URL(process.argv[2]);
const get = (options) => new Promise((end, fail) => https.get(url, options, (answer) => answer.on("data", end)).on("error", fail));
const clients = {
  fetch: async () => (await fetch(url)).text(),
  https: () => get({}),
  "own agent": () => get({ agent: new https.Agent({ keepAlive: true }) }),
  axios: async () => (await axios.get(url.href)).data,
  socket: async () => String(await tls.connect(url.port, url.hostname).end("GET / HTTP/1.0\\r\\n\\r\\n").toArray()).split("\\n").at(-1),
};
for (const [name, client] of Object.entries(clients)) console.log(name, String(await client().catch(() => "refused")));`;

const PYTHON = `import sys, httpx, requests
for client in requests, httpx:
    try: print(client.__name__, client.get(sys.argv[1]).text)
    except Exception: print(client.__name__, "refused")`;

test("a granted HTTPS origin works from each client that servers use, and another origin from none", async (context) => {
  for (const program of ["bwrap", "python3", "chromium"]) needs(context, program);
  needs(context, "openssl", ["version"]);
  const world = new World({
    "skills/a/SKILL.md": "---\nname: a\ndescription: Gets pages.\n---\n",
    "skills/a/package.json": { dependencies: { axios: "^1.7.0" } },
    "skills/a/requirements.txt": "requests\nhttpx\n",
    "skills/a/get.mjs": NODE,
    "skills/a/get.py": PYTHON,
    "../resolver.cjs": RESOLVER,
  });
  const made =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test -keyout key -out cert";
  const names = ["-addext", "subjectAltName=DNS:granted.test,DNS:other.test"];
  execFileSync("openssl", [...made.split(" "), ...names], { cwd: world.root, stdio: "ignore" });
  const [key, cert] = [world.read("../key"), world.read("../cert")];
  const { port, requests } = await serve(undefined, (handle) => createServer({ key, cert }, handle));
  // A name that leads to this machine is open only if the address is granted too.
  await world.cli([
    "approve",
    "a",
    ...["granted.test", "127.0.0.1"].map((host) => `--allow=network:https://${host}:${port}`),
  ]);
  const line = (url) => `node skills/a/get.mjs ${url}; python3 skills/a/get.py ${url}`;
  // This installs the packages, for which the real resolver and certificates are needed.
  const installing = ["exec", "a", "-c", `true || { ${line("")}; }`];
  expect(await world.cli(installing, { stdin: "", env: REGISTRY_SETTINGS })).toMatchObject({ status: 0 });

  const env = {
    ...Object.fromEntries(
      ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"].map((name) => [name, world.path("../cert")]),
    ),
    ...{ NODE_OPTIONS: `--require ${world.path("../resolver.cjs")}`, NO_PROXY: "*", no_proxy: "*" },
  };
  async function from(host) {
    const url = `https://${host}:${port}/`;
    const browser = `chromium --headless --ignore-certificate-errors --dump-dom ${url} 2>/dev/null | grep -c '>ok<'`;
    return world.cli(["exec", "a", "-c", `${line(url)}; ${browser}`], { stdin: "", env });
  }
  const each = (word) =>
    ["fetch", "https", "own agent", "axios", "socket", "requests", "httpx"].map((name) => `${name} ${word}\n`).join("");
  const refused = await from("other.test");
  expect([refused.stdout, requests]).toEqual([`${each("refused")}0\n`, []]);
  expect(refused.stderr).toContain(`skillcell approve a --allow network:https://other.test:${port}`);
  expect((await from("granted.test")).stdout).toBe(`${each("ok")}1\n`);
}, 240_000);
