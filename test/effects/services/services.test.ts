import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { isListed } from "../../../src/effects/services/mail.js";
import { withTlsForLogin } from "../../../src/effects/services/smtp.js";
import { YES } from "../../support/model.js";
import { needs, REAL } from "../../support/processes.js";
import { World } from "../../support/world.js";

const MAIL = { to: "a@example.com", subject: "Hello", body: "Hi." };
const settings = (more = {}) => ({
  services: {
    email: { smtp: { env: "TEST_SMTP" }, from: "Bot <bot@example.com>", recipients: ["*@example.com"], ...more },
  },
});

async function listening(onSocket?) {
  const server = createServer(onSocket).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { server, port: server.address().port };
}

async function mailpit(context, world, security = ["--smtp-auth-accept-any", "--smtp-auth-allow-insecure"]) {
  needs(context, "mailpit", ["--help"]);
  const free = [await listening(), await listening()];
  await Promise.all(free.map(({ server }) => once(server.close(), "close")));
  const [smtp, http] = free.map(({ port }) => `127.0.0.1:${port}`);
  const flags = ["--disable-version-check", "--smtp-disable-rdns", ...security];
  const child = spawn("mailpit", ["-s", smtp, "-l", http, "-d", world.path("../mail.db"), ...flags], {
    stdio: "ignore",
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const get = async (path) => (await fetch(`http://${http}/api/v1/${path}`)).json();
  await expect.poll(() => get("messages").catch(() => undefined), { timeout: 20_000 }).toBeDefined();
  process.env.TEST_SMTP = `smtp://bot:pass%20word1@${smtp}`;
  return get;
}

test("a mail arrives, with no header of the skill's making, and within the rate", REAL, async (context) => {
  const world = new World().config(settings({ perHour: 2 }));
  const get = await mailpit(context, world);
  const mail = {
    to: ["A\r\nX-Evil: 1 <a@example.com>"],
    bcc: "b@example.com",
    subject: "报告\r\nBcc: c@example.org",
    body: "Hi.\n.\nBye.",
  };
  expect(await world.output("send-email", mail, YES)).toMatchObject({ accepted: ["a@example.com", "b@example.com"] });
  const [message, headers] = [await get("message/latest"), await get("message/latest/headers")];
  expect(message).toMatchObject({
    Subject: "报告 Bcc: c@example.org",
    From: { Address: "bot@example.com" },
    Bcc: [{ Address: "b@example.com" }],
  });
  expect([message.Text.trim(), headers["X-Skill-Id"], headers["X-Evil"]]).toEqual([
    "Hi.\r\n.\r\nBye.",
    ["send-email"],
    undefined,
  ]);

  for (const field of ["to", "cc", "bcc"])
    expect((await world.error("send-email", { ...MAIL, [field]: "a@example.org" }, YES)).code).toBe(
      "permission_denied",
    );
  expect((await world.run("send-email", MAIL, { ...YES, dryRun: true })).effects).toMatchObject([
    { type: "email.send", target: MAIL.to, subject: "Hello" },
  ]);
  expect(
    await world.json(["run", "send-email", "--yes", "--to", MAIL.to, "--subject", "a", "--body", "b"]),
  ).toMatchObject({ ok: true });
  expect(await world.error("send-email", MAIL, YES)).toMatchObject({ code: "quota_exceeded", retryable: true });
  expect((await get("messages")).total).toBe(2);
});

test.for([
  ["smtps", "--smtp-require-tls"],
  ["smtp", "--smtp-require-starttls"],
])("`%s://` logs in over TLS, and only to a server whose certificate holds", REAL, async ([scheme, flag], context) => {
  needs(context, "openssl", ["version"]);
  const world = new World({ "../logins": "bot:password1" }).config(settings());
  const [cert, key, logins] = ["cert.pem", "key.pem", "logins"].map((name) => world.path(`../${name}`));
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  const get = await mailpit(context, world, [
    flag,
    "--smtp-tls-cert",
    cert,
    "--smtp-tls-key",
    key,
    "--smtp-auth-file",
    logins,
  ]);
  const url = process.env.TEST_SMTP.replace("smtp", scheme).replace("%20", "");
  const send = (TEST_SMTP, NODE_EXTRA_CA_CERTS = cert) =>
    world.json(["run", "send-email", "--yes", "--input", JSON.stringify(MAIL)], {
      env: { TEST_SMTP, NODE_EXTRA_CA_CERTS },
    });
  const refused = (reason) => ({
    error: { code: "unavailable", retryable: false, message: expect.stringMatching(reason) },
  });
  expect(await send(url)).toMatchObject({ output: { accepted: [MAIL.to] } });
  expect(await send(url, "")).toMatchObject(refused(/self.signed/));
  expect(await send(url.replace("127.0.0.1", "localhost"))).toMatchObject(refused(/altnames|does not match/));
  expect(await send(url.replace("word1", "word2"))).toMatchObject(refused(/535/));
  expect((await get("messages")).total).toBe(1);
});

test("a bad mail is refused before anything is sent", async () => {
  const world = new World()
    .config(settings({ maxSize: "1KB" }))
    .skill("a", "return context.services.email.send(input)", { permissions: ["service:email"] });
  const addresses = [
    "a@example.org, b@example.com",
    "a%example.org@example.com",
    '"a@example.org"@example.com',
    "a@example.com\r\nRCPT TO:<a@example.org>",
    [],
  ];
  const changes = [
    ...addresses.map((to) => ({ to })),
    { body: "好".repeat(400) },
    { body: { path: "notes.md" } },
    { attachments: [] },
    { from: "x@example.com" },
  ];
  for (const change of changes)
    expect([change, (await world.error("a", { ...MAIL, ...change }, YES)).code]).toEqual([change, "invalid_input"]);
  expect((await world.config({}).error("a", MAIL, YES)).hint).toContain("smtp: { env: SMTP_URL }");
});

test.for([
  ["A@Example.com", "*@example.com", true],
  ["a@evil-example.com", "*@example.com", false],
  ["a@example.com.evil.org", "*@example.com", false],
  ["a@x.example.com", "*@example.com", false],
  ["a@x.example.com", "*@*.example.com", true],
  ["b@example.com", "a@example.com", false],
  ["b@example.org", "*", true],
])("%s under %s: %s", ([address, pattern, expected]) => expect(isListed(address, [pattern])).toBe(expected));

test("a sender that is no address is refused", async () => {
  expect((await new World().config(settings({ from: "Reports" })).json(["list"])).error.code).toBe("invalid_config");
});

test("the end of a call closes its connection", async () => {
  const controller = new AbortController();
  let closed;
  const { port } = await listening((socket) => {
    closed = once(socket.resume(), "close");
    controller.abort();
  });
  process.env.TEST_SMTP = `smtp://127.0.0.1:${port}`;
  expect(
    (await new World().config(settings()).error("send-email", MAIL, { ...YES, signal: controller.signal })).code,
  ).toBe("cancelled");
  await closed;
});

test("a program adds a service, which needs its permission and is left alone in a dry run", async () => {
  const code = "return context.services.tickets[input.method](input)";
  const world = new World().skill("a", code, { permissions: ["service:tickets"] }).skill("b", code);
  const seen = [];
  const tickets = {
    open: (input, { skill, caller }) => ({ id: BigInt(seen.push([input, skill, caller])) }),
    close: () => Promise.reject(new Error("No such ticket.")),
  };
  const runtime = await world.runtime({ services: { tickets } });
  const run = (skill, method, more = {}) => runtime.run(skill, { method }, { ...YES, caller: "c", ...more });
  expect((await run("a", "open")).output).toEqual({ id: "1" });
  expect((await run("a", "open", { dryRun: true })).effects).toEqual([
    { skill: "a", type: "service", target: "tickets.open" },
  ]);
  const failures = [await run("b", "open"), await run("a", "constructor"), await run("a", "close")];
  expect(failures.map(({ error }) => error.code)).toEqual(["permission_denied", "requirement_missing", "skill_failed"]);
  expect(seen).toEqual([[{ method: "open" }, "a", "c"]]);
});

test.for([
  ["smtp://me:word@mail.example.com:587", "?requireTLS=true"],
  ["smtp://me:word@mail.example.com?requireTLS=false", ""],
  ["smtp://me:word@127.0.0.1:1025", ""],
  ["smtp://mail.example.com", ""],
])("a mail's login goes to another machine only over TLS: %s", ([url, added]) => {
  expect(withTlsForLogin(url)).toBe(url + added);
});
