import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { append, contextOf } from "../../src/history/chain.js";
import { CredentialRedactor } from "../../src/history/credentials.js";
import { hideSecretFields } from "../../src/history/secret-fields.js";
import { Database } from "../../src/storage/database.js";
import { ScriptWorld } from "../runners/exec/support.js";
import { needs, REAL } from "../support/processes.js";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";
import { served } from "../transports/support.js";
import { filesHolding, show, sql } from "./support.js";

const VALUE = "pl4nted-Value-0123456789";
const hide = (value) => new CredentialRedactor().hide(value);

async function expectNowhere(world, value = VALUE) {
  const commands = [
    ["runs", "show", "last", "--json"],
    ["runs", "show", "last", "--as-test"],
    ["runs", "audit"],
  ];
  for (const { stdout } of await Promise.all(commands.map((args) => world.cli(args))))
    expect(stdout).not.toContain(value);
  expect(filesHolding(world, value)).toEqual([]);
}

describe("the patterns", () => {
  test.for([
    "curl -H 'Authorization: @' https://@@h/?token=@&page=2|Bearer x|u:p|y",
    'curl -H "Cookie: @" -H "X-Api-Key: @" -u @ h|a=b; c=d|k|me:pw',
    "tool --password=@ --token @ --api-key '@' --verbose|x|y|a b",
    "API_TOKEN=@ PGPASSWORD=@ make|x|y",
    "postgres://@@db/app|app:p@ss",
    "https://h/?next=/a?access_token=@#id_token=@|x|y",
    "https://h/f?X-Amz-Signature=@&key=@|abc|AIza12345678",
    "grant_type=password&client_secret=@|x",
    '{"access_token":"@","expires":1}|a\\"b',
    "{'Authorization': '@'}|Basic eA==",
    "sent Bearer @ to it|abc.def-123",
    "mysql -u root -p@ -P 3306 db && /usr/bin/mysqldump -p'@' db|x|a b",
    "sh -c 'sshpass -p @ ssh -p 22 host'; docker login -u me -p @|x|y",
    "redis-cli -p 6379 -a @; unzip -P @ a.zip; 7z x '-p@' a.7z; pdftotext -upw @ a.pdf|w|x|y z|v",
    "curl -su @ h; smbclient -U @ //h/s; openssl enc -pass @|a:b|me%pw|pass:x",
    "MYSQL_PWD=@ DB_PASS=@ SSHPASS=@ tool --pass @ --password @|v|w|x|y|z",
  ])("hide %s", (row) => {
    const [template, ...values] = row.split("|");
    const fill = (next) => template.replace(/(?<!@)@/g, next);
    const hidden = fill(() => "<hidden>");
    expect([hide(fill(() => values.shift())), hide(hidden)]).toEqual([hidden, hidden]);
  });

  test.for([
    "https://h/list?pageToken=abcdefghijk&key=name&code=404&max_tokens=5",
    "ssh://git@host/repo and https://h/@scope/name and me@example.com",
    "docker run -u 1000:1000 --no-password x && git push -u origin main",
    "if (token == other) password = input.password; // Bearer authentication",
    "Authorization: Bearer <secret:API>",
    'key="$(date -u +%H:%M)" token=$(cat file) session_id=12345678',
    "f(cookie: Cookie): void; Client(api_key=getenv('KEY'), auth_token=given)",
    "?token=<hidden:API_TOKEN> --token $TOKEN",
    "mysql -p db; mkdir -p out; ssh -p 22 host; docker run -p 80:80 x; mysql -p$DB_PASSWORD; unzip -p a.zip",
    "PWD=/work OLDPWD=/ bypass=1 pass=2",
  ])("leave %s", (text) => expect(hide(text)).toBe(text));

  test("hide a program's password in a list of arguments", () => {
    expect(hide([["mysql", "-px", "db"], { command: "sshpass", args: ["-p", "y", "ssh", "-p", "22"] }])).toEqual([
      ["mysql", "-p<hidden>", "db"],
      { command: "sshpass", args: ["-p", "<hidden>", "ssh", "-p", "22"] },
    ]);
  });

  test("hide by name in data, and then wherever the value stands", () => {
    const data = {
      note: `${VALUE} ${btoa(VALUE)}`,
      headers: [["authorization", `Bearer ${VALUE}`]],
      argv: ["--token", "x"],
    };
    expect(hide(data)).toEqual({
      note: expect.stringMatching(/^<hidden> <hidden>=*$/),
      headers: [["authorization", "<hidden>"]],
      argv: ["--token", "<hidden>"],
    });
  });

  test("take a long text that is built to be slow", () => {
    for (const unit of ["token", "://a", "?a=", '"a":"', "a=", "x-a: ", "--a ", "a: '"])
      expect(hide(`key ${unit.repeat(100_000)}`)).toBeTypeOf("string");
  });

  test("find a schema's secret fields through references, lists and branches", () => {
    const schema = {
      $defs: { pin: { writeOnly: true } },
      properties: {
        list: { items: { anyOf: [{ properties: { a: { $ref: "#/$defs/pin" } } }] } },
        b: { format: "password" },
      },
    };
    expect(hideSecretFields(schema, { list: [{ a: 12, c: 1 }], b: "x", c: "x" }, () => undefined)).toEqual({
      list: [{ a: "<hidden>", c: 1 }],
      b: "<hidden>",
      c: "x",
    });
  });
});

test("a failed call's Bearer token is sent, is stored nowhere, and its replay says that it lacks it", async () => {
  const { origin, requests } = await serve((_request, response) =>
    response.writeHead(401, { "set-cookie": "sid=c00kie-value-42; Path=/" }).end(`bad ${VALUE}`),
  );
  const code = `context.log.info("using " + input.word);
    const response = await fetch("${origin}", { headers: { Authorization: "Bearer " + input.word } });
    throw new Error(await response.text())`;
  const world = new World().skill("a", code, { permissions: [`network:${origin}`] });
  const { error } = await world.json(["run", "a", "--yes", "--word", VALUE]);
  expect([error.message, requests[0].headers.authorization]).toEqual([
    expect.stringContaining("bad <hidden>"),
    `Bearer ${VALUE}`,
  ]);
  await expectNowhere(world);
  await expectNowhere(world, "c00kie-value-42");
  expect((await world.json(["runs", "replay", "last"])).replay).toMatchObject({
    same: true,
    notes: [expect.stringContaining("<hidden>")],
  });
  expect((await world.cli(["runs", "show", "last", "--as-test"])).stdout).toContain("Records hold no credentials");
});

test("a `?token=` of a call that succeeds is in its output, and in no record", async () => {
  const { origin } = await serve();
  const world = new World().skill("a", "return (await fetch(input.url)).url", { permissions: [`network:${origin}`] });
  const url = `${origin}/?page=2&token=${VALUE}`;
  for (const flags of [[], ["--record"]]) {
    expect((await world.json(["run", "a", "--yes", "--url", url, ...flags])).output).toBe(url);
    expect((await show(world)).effects[0].target).toBe(`${origin}/?page=2&token=<hidden>`);
    await expectNowhere(world);
  }
  expect((await world.json(["runs", "replay", "last"])).replay.same).toBe(true);
});

test("a password field is hidden at every depth of a workflow, which resumes with it and cannot be run anew", async () => {
  const input = { type: "object", properties: { word: { type: "string", format: "password" } } };
  const steps = [{ skill: "a", input: { text: "{{ input.word }}" } }];
  const code = `await context.fs.readFile("ready").catch(() => { throw new Error("no " + input.text) }); return input.text.length`;
  const world = new World({ "skills/flow/skill.yaml": { input, steps } }).skill("a", code, {
    permissions: ["fs-read"],
  });
  const { run } = await world.json(["run", "flow", "--word", VALUE]);
  await expectNowhere(world);
  expect((await world.json(["runs", "replay", run.id, "--yes"])).error.code).toBe("requirement_missing");
  expect((await world.write({ ready: "" }).json(["runs", "resume", run.id])).output).toBe(VALUE.length);
});

test.for([".env", "settings"])("a secret file that a cell reads as %s reaches no record", async (path) => {
  const code = `const text = await context.fs.readFile(input.path, "utf8");
    context.log.info(text); throw new Error("bad " + text.match(/ONE="(.*)"/)[1])`;
  const world = new World({ ".env": `ONE="${VALUE}"\nPIN=4x7q\n` }).skill("a", code, {
    permissions: ["fs-read", "fs-read:.env"],
  });
  symlinkSync(".env", world.path("settings"));
  expect((await world.json(["run", "a", "--yes", "--path", path])).error.message).toContain("bad <hidden>");
  await expectNowhere(world);
  expect(JSON.stringify(await show(world))).not.toContain("4x7q");
  expect((await world.json(["runs", "replay", "last"])).error).toMatchObject({
    code: "requirement_missing",
    message: expect.stringContaining(path),
  });
});

test(
  "a secret file that a program reads reaches no record, which keeps only the ends of a failure's output",
  REAL,
  async (context) => {
    needs(context, "bwrap");
    const world = new World({
      ".env": `ONE=${VALUE}\n`,
      "skills/a/run.sh": `. ./.env; seq 20000; echo "out $ONE"; echo "err $ONE" >&2; exit 1`,
      "skills/a/skill.yaml": { name: "a", command: ["sh", "{{ skill.dir }}/run.sh"], permissions: ["fs-read:.env"] },
    });
    expect((await world.json(["run", "a", "--yes"])).error.code).toBe("skill_failed");
    await expectNowhere(world);
    const { details } = (await show(world)).error;
    expect(details.stderr).toContain("err <hidden>");
    expect(details.stdout).toMatch(/^….{3900,4000}out <hidden>\n?$/s);
    await world.config({ history: { payloads: "none" } }).cli(["run", "a", "--yes"]);
    expect((await show(world)).error.details).not.toHaveProperty("stdout");
  },
);

test.for(["by `runs prune`", "by age"])(
  "bytes that are removed %s leave the file and its log, while it is open",
  async (way) => {
    const world = new World().skill("a", "throw new Error(input.text)").skill("b", "return 1");
    await world.output("b");
    await world.cli(["run", "a", "--text", VALUE]);
    expect(filesHolding(world, VALUE)).not.toEqual([]);
    if (way === "by age") await world.config({ history: { keep: "1ms" } }).cli(["run", "b"]);
    else await world.cli(["runs", "prune", "--keep", "0s"]);
    expect(filesHolding(world, VALUE)).toEqual([]);
  },
);

test(
  "`exec` records neither the credentials of its command line, nor what it read with `secret-files`",
  REAL,
  async (context) => {
    needs(context, "bwrap");
    const world = new World({
      "deep/er/prod.env": "ONE=fr0m-the-secret-file\n",
      "skills/a/SKILL.md": "---\nname: a\ndescription: Runs a script.\n---\nRun `run.sh`.",
      "skills/a/run.sh": "true",
    });
    const words = [
      "-H",
      `Authorization: Bearer ${VALUE}-1`,
      `https://u:${VALUE}-2@h/?token=${VALUE}-3`,
      "--token",
      `${VALUE}-4`,
    ];
    const argv = [
      "sh",
      "-c",
      'echo "$@"; cut -d= -f2 deep/er/prod.env; exit 3',
      "sh",
      ...words,
      `--password=${VALUE}-5`,
    ];
    const { status, stdout } = await world.cli(["exec", "a", "--yes", "--allow", "secret-files", "--", ...argv], {
      stdin: "",
    });
    expect([status, stdout]).toEqual([3, expect.stringContaining(`${VALUE}-5\nfr0m-the-secret-file`)]);
    expect((await show(world)).command).toContain("https://<hidden>@h/?token=<hidden>");
    await expectNowhere(world);
    await expectNowhere(world, "fr0m-the-secret-file");
  },
);

test("a result that rests on a secret file is not cached, so each record hides it", async () => {
  const world = new World({ ".env": `ONE=${VALUE}` }).config({ history: { payloads: "all" } });
  world.skill("a", `return context.fs.readFile(".env", "utf8")`, { permissions: ["fs-read:.env"], cache: "1h" });
  for (const _ of [1, 2]) expect((await world.json(["run", "a", "--yes"])).output).toBe(`ONE=${VALUE}`);
  await expectNowhere(world);
});

test("a short password in a granted variable is hidden too", async () => {
  const world = new World().skill("a", "throw new Error('no ' + context.env.DB_PASSWORD)", {
    permissions: ["env:DB_PASSWORD"],
  });
  await world.cli(["run", "a", "--yes"], { env: { DB_PASSWORD: "hunter2" } });
  expect((await show(world)).error.message).toContain("no <hidden>");
});

test("a failed workflow's checkpoints expire, and cannot be read without the key", async () => {
  const world = new World({ "skills/flow/skill.yaml": { steps: [{ skill: "a" }] } }).skill(
    "a",
    "throw new Error('no')",
  );
  const { run } = await world.json(["run", "flow"]);
  rmSync(join(world.home, "skillcell.db.key"));
  expect((await world.json(["runs", "resume", run.id])).error.code).toBe("integrity");
  sql(world, "UPDATE workflow_runs SET changed_at = changed_at - 31 * 86400000");
  await world.cli(["run", "a"]);
  expect(sql(world, "SELECT seq FROM checkpoints")).toEqual([]);
});

test.for([
  ["-c", `true mysql -p${VALUE}; true curl -u a:1${VALUE}; PGPASSWORD=2${VALUE} false --password 3${VALUE}`],
  ["--", "false", "mysql", `-p${VALUE}`],
])("a command's record has no password after %s", REAL, async (words, context) => {
  needs(context, "bwrap");
  const world = new ScriptWorld();
  await world.cli(["exec", "s", "-y", ...words]);
  expect((await show(world)).command).toContain("<hidden>");
  await expectNowhere(world);
});

test("a record of release 0.1.0 is shown and exported without credentials, and still verifies", async () => {
  const world = new World();
  const database = new Database(world.home);
  const [key, line] = ["only-in-the-input-1", "only-in-a-secret-file"];
  const error = { code: "skill_failed", message: `refused ${key} and ${line}`, hint: "", details: {} };
  const effects = [{ type: "fetch", target: `https://h/?token=${VALUE}`, startMs: 0 }];
  const read = { operation: "fs.readFile", args: { path: ".env", encoding: "utf8" }, value: `A=${line}`, order: 0 };
  const entry = {
    ...{ kind: "run", id: "old", parent: null, skill: "a", version: "1.0.0", caller: "", door: "cli" },
    ...{ status: "failed", code: error.code, startedAt: Date.now(), durationUs: 1, costMicros: 0 },
    context: contextOf({ workspace: world.workspace, environment: { host: "h", user: "u", versions: {} } }),
    body: JSON.stringify({ traceId: "", cpuMs: 0, peakMemoryKb: 0, error, effects }),
    payload: { input: JSON.stringify({ api_key: key }), journal: JSON.stringify({ version: 1, exchanges: [read] }) },
  };
  database.transaction(() => append(database, [entry]));
  database.close();
  const server = await served(world);
  const commands = [["show", "old", "--json"], ["show", "old", "--as-test"], ["audit"]];
  const texts = [(await server.ask("/runs/old")).text];
  for (const words of commands) texts.push((await world.cli(["runs", ...words])).stdout);
  for (const text of texts) {
    expect(text).toContain("refused <hidden> and <hidden>");
    expect([VALUE, key, line].filter((value) => text.includes(value))).toEqual([]);
  }
  expect((await world.json(["runs", "audit", "--verify"])).status).toBe(0);
});

test("a token from a login's response is hidden in the error that the caller gets", async () => {
  const { origin } = await serve((_request, response) => response.end(JSON.stringify({ access_token: VALUE })));
  const code = `throw new Error("bad " + (await (await fetch("${origin}")).json()).access_token)`;
  const world = new World().skill("a", code, { permissions: [`network:${origin}`] });
  for (const payloads of ["failed", "none"]) {
    const { error } = await world.config({ history: { payloads } }).json(["run", "a", "--yes"]);
    expect(error.message).toMatch(/bad <hidden>/);
    await expectNowhere(world);
  }
});

test("a token from a login's response is hidden in the log of a call that succeeds", async () => {
  const token = ["q7Lm2Xv9Rt", "4Bn8Kc3Wd6"].join("");
  const { origin } = await serve((_request, response) => response.end(JSON.stringify({ access_token: token })));
  const code = `context.log.info("got " + (await (await fetch("${origin}")).json()).access_token)`;
  const world = new World().skill("a", `${code}; return 1`, { permissions: [`network:${origin}`] });
  await world.cli(["run", "a", "--yes"]);
  expect((await show(world)).logs[0].message).toBe("got <hidden>");
  await expectNowhere(world, token);
});

test("the password of a granted URL is hidden by itself", async () => {
  const world = new World().skill("a", "throw new Error('no ' + new URL(context.env.DATABASE_URL).password)", {
    permissions: ["env:DATABASE_URL"],
  });
  await world.cli(["run", "a", "--yes"], { env: { DATABASE_URL: `postgres://app:${VALUE}@db/app` } });
  expect((await show(world)).error.message).toContain("no <hidden>");
  await expectNowhere(world);
});

test.for([
  ["landed", ""],
  ["held", "throw new Error('no')"],
])("`runs diff` hides the variables in %s changes, without having them", async ([, end]) => {
  const code = `const { API_TOKEN, DB_PASS, DATABASE_URL } = context.env;
    await context.fs.writeFile("out", ["a", API_TOKEN, DB_PASS, new URL(DATABASE_URL).password, "b"].join(" ")); ${end}`;
  const permissions = ["fs-write", "env:API_TOKEN", "env:DB_PASS", "env:DATABASE_URL"];
  const world = new World().skill("a", code, { permissions });
  const ids = [];
  for (const API_TOKEN of [VALUE, "a-later-value"]) {
    const env = { API_TOKEN, DB_PASS: "otter", DATABASE_URL: "postgres://app:in-the-url@db/app" };
    ids.push((await world.json(["run", "a", "--yes"], { env })).run.id);
  }
  for (const id of ids)
    expect((await world.cli(["runs", "diff", id])).stdout).toContain(
      "+a <hidden:API_TOKEN> <hidden:DB_PASS> <hidden:DATABASE_URL> b",
    );
  expect(filesHolding(world, VALUE).filter((path) => !path.includes("/changes/"))).toEqual([]);
});
