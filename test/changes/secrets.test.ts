import { linkSync, mkdirSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Cancellation } from "../../src/contract/cancellation.js";
import { emptyGrant } from "../../src/policy/grant.js";
import { requestsInWords } from "../../src/policy/plain-words.js";
import { looksSecret, MAY_BE_SENSITIVE } from "../../src/policy/sensitive-paths.js";
import { surveyGrant } from "../../src/sandbox/jail/files/survey.js";
import { withModel } from "../support/model.js";
import { needs, REAL, realIf } from "../support/processes.js";
import { World } from "../support/world.js";

const SECRETS = [
  ...[
    "prod.env",
    ".aws/credentials",
    ".kube/config",
    "terraform.tfstate",
    ".pgpass",
    "credentials.json",
    "a/.ENV.local",
  ],
  ...[
    "a/terraform.tfstate.backup",
    "a/prod.tfvars",
    "a/.docker/config.json",
    "a/Client_Secret_1.json",
    "a/b.p12",
    "a/secrets.yaml",
  ],
  ...[
    "a/my-service-account.json",
    "a/kubeconfig",
    "a/.config/gh/hosts.yml",
    "a/.config/gcloud/x",
    "a/_netrc",
    "a/.codex/auth.json",
  ],
];
const PLAIN = [
  ".env.example",
  ".env.sample",
  "a/.env.local.template",
  "example.env",
  "a/.env.dist",
  "src/credentials/a.ts",
  "a/environment.ts",
  "a/config.json",
];

test("the quick test of a name lets no secret pass", () => {
  for (const path of SECRETS) {
    const parts = path.split("/");
    const end = parts.findIndex((_part, at) => looksSecret(parts.slice(0, at + 1).join("/")));
    expect([path, end >= 0 && MAY_BE_SENSITIVE.test(parts[end])]).toEqual([path, true]);
  }
  expect([".env.examples-real", "example/.env", ".env.distribution"].map(looksSecret)).toEqual([true, true, true]);
});

for (const kind of ["cell", "jail"])
  describe(`in a ${kind}`, realIf(kind === "jail"), () => {
    function reader(context) {
      const world = new World(Object.fromEntries([...SECRETS, ...PLAIN].map((path) => [path, `${path}\n`])));
      const permissions = ["fs-write"];
      if (kind === "cell") {
        const code =
          "return (await Promise.all(input.paths.map((path) => context.fs.readFile(path, 'utf8').catch(() => '')))).join('')";
        return world.skill("a", code, { permissions });
      }
      needs(context, "bwrap");
      const command = ["sh", "-c", 'cat "$@" 2>/dev/null; true', "sh", "{{ input.paths }}"];
      return world.write({ "skills/a/skill.yaml": { command, protocol: "text", permissions } });
    }
    const read = async (world, options = {}) =>
      (await world.output("a", { paths: [...SECRETS, ...PLAIN] }, options)).trim().split("\n");

    test("secrets stay masked after an approval, and their examples do not", async (context) => {
      const world = reader(context);
      expect(await read(world, { yes: true })).toEqual(PLAIN);
      await world.cli(["approve", "a"]);
      expect(await read(world)).toEqual(PLAIN);
    });

    test("they open to a permission that names one, and to `secret-files`", async (context) => {
      const world = reader(context);
      expect(await read(world, { yes: true, allow: ["fs-read:prod.env", "fs-read:.aws"] })).toEqual([
        "prod.env",
        ".aws/credentials",
        ...PLAIN,
      ]);
      expect(await read(world, { yes: true, allow: ["secret-files"] })).toEqual([...SECRETS, ...PLAIN]);
    });
  });

test("the bundled skills give no secret away, unless a person types its path", async () => {
  const world = new World({ ".env": "KEY=planted" });
  const { turns } = await withModel(world, []);
  await world.cli(["approve", "frontend-fix"]);
  expect((await world.error("frontend-fix", { file_path: ".env", issues: [{ message: "m" }] })).code).toBe(
    "permission_denied",
  );
  expect(turns).toEqual([]);
  expect((await world.json(["run", "file-system-read", "--input", '{"path":".env"}', "--yes"])).error.code).toBe(
    "permission_denied",
  );
  expect((await world.json(["run", "file-system-read", "--path", ".env"])).output.content).toBe("KEY=planted");
});

test("an approval says what a permission to write can read", () => {
  const words = (...permissions) =>
    requestsInWords([{ name: "a", path: "/a", permissions, dependencies: [] }], "/w")[0];
  const write = { kind: "fs-write", target: "/w" };
  expect([words(write), words(write, { kind: "secret-files" }), words({ kind: "fs-read", target: "/w/.env" })]).toEqual(
    [
      "read, change and delete any file in the workspace (/w), except files that look like secrets",
      "read, change and delete any file in the workspace (/w), including files that look like secrets",
      "read /w/.env, which may hold keys and tokens",
    ],
  );
});

test("the search passes over installed packages, and lets other work run", async () => {
  const world = new World({
    "node_modules/a/b/c": "",
    ".venv/lib/site-packages/a/cacert.pem": "",
    "deep/er/.env": "",
    "fake/pyvenv.cfg": "",
    "fake/.env": "",
  });
  for (let n = 0; n < 3000; n++) mkdirSync(world.path(`src/${n}`), { recursive: true });
  const grant = { ...emptyGrant(world.workspace), permissions: [{ kind: "fs-read", target: world.workspace }] };
  let hasRun = false;
  setImmediate(() => (hasRun = true));
  const { hidden, folders } = await surveyGrant(grant, [], "/none", new Cancellation());
  expect([hidden.map(({ path }) => path), hasRun]).toEqual([
    ["fake/.env", "deep/er/.env"].map((name) => world.path(name)),
    true,
  ]);
  expect([...folders.keys()].filter((path) => /node_modules|site-packages/.test(path))).toEqual([]);
});

test("a workspace of 200,000 files works, with its secrets masked", REAL, async (context) => {
  needs(context, "bwrap");
  const world = new World({ ".env": "planted", one: "" }).write({
    "skills/a/skill.yaml": {
      command: ["sh", "-c", "cat .env; ls node_modules | wc -l"],
      protocol: "text",
      permissions: ["fs-read"],
    },
  });
  for (let folder = 0; folder < 201; folder++) {
    const path = world.path(`${folder < 20 ? "src" : "node_modules"}/${folder}`);
    mkdirSync(path, { recursive: true });
    writeFileSync(`${path}/0`, "");
    for (let file = 1; file < 1000; file++) linkSync(`${path}/0`, `${path}/${file}`);
  }
  expect((await world.output("a")).trim()).toBe("181");
});
