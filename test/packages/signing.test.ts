import { execFileSync } from "node:child_process";
import { createPrivateKey, createPublicKey, ECDH, verify } from "node:crypto";
import { chmodSync, cpSync, existsSync, readFileSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { list } from "tar";
import { expect, test } from "vitest";
import { envelopeOf, readPackage, signPackage } from "../../src/packages/publishing/package.js";
import { schemaBreaks } from "../../src/packages/publishing/schema-changes.js";
import { generateKey, keyFile } from "../../src/packages/signing/keys.js";
import { unpack } from "../../src/packages/sources/archive.js";
import { fails, locked, Repository, succeeds, typed, under } from "../install/support.js";
import { World } from "../support/world.js";

/** Sets a test up in this process, which is much faster than a command. Makes the key if it is new. */
async function sign(world, folder, name, home = world.home) {
  const [pem, pub] = [keyFile(home, name, "pem"), keyFile(home, name, "pub")];
  const made = existsSync(pem) ? undefined : generateKey(home, name, "ed25519", ["*"]);
  const skillPackage = await readPackage(world.path(folder), () => undefined);
  const signature = signPackage(home, skillPackage, createPrivateKey(readFileSync(pem)), () => undefined);
  world.write({ [`${folder}/signature.sig`]: signature });
  return { ...made, privateKey: pem, publicKey: pub };
}

async function signedWorld() {
  const world = new World({ ...under("../a", typed("a", "1.0.0")), ...under("../b", typed("b", "1.0.0")) });
  return { world, key: await sign(world, "../a", "one") };
}

test("a signature is a DSSE envelope that anyone can check, with either kind of key", async () => {
  const { world, key } = await signedWorld();
  const env = { SKILLCELL_KEY_PASSPHRASE: "open sesame" };
  const second = await succeeds(world, ["key", "generate", "two", "--algorithm", "p256", "--passphrase"], { env });
  await fails(world, ["sign", "../a", "--key", "two"], "unauthenticated");
  await fails(world, ["key", "generate", "one"], "conflict");
  const { digest } = await succeeds(world, ["sign", "../a", "--key", "two"], { env });
  const { payloadType, payload, signatures } = JSON.parse(world.read("../a/signature.sig"));
  const body = atob(payload);
  expect(JSON.parse(body)).toEqual({ name: "a", version: "1.0.0", digest });
  const signed = Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${body.length} ${body}`);
  const holds = ({ publicKey }, hash, { sig }) =>
    verify(hash, signed, createPublicKey(readFileSync(publicKey)), Buffer.from(sig, "base64"));
  expect([holds(key, null, signatures[0]), holds(second, "sha256", signatures[1])]).toEqual([true, true]);
  expect(statSync(key.privateKey).mode & 0o077).toBe(0);
});

test("a changed byte, an added file and another skill's signature are `integrity`, at `add` and at a call", async () => {
  const { world } = await signedWorld();
  await sign(world, "../b", "one");
  const envelope = JSON.parse(world.read("../a/signature.sig"));
  const faults = [
    { "execute.ts": world.read("../a/execute.ts").replace("1", "2") },
    { "extra.txt": "" },
    { "extra.ts": "", ".npmignore": "extra.ts\n.npmignore" },
    { "signature.sig": world.read("../b/signature.sig") },
    { "signature.sig": { ...envelope, signatures: JSON.parse(world.read("../b/signature.sig")).signatures } },
    { "signature.sig": "not an envelope" },
  ];
  const strangersHome = { env: { SKILLCELL_HOME: world.path("../stranger") } };
  for (const [at, fault] of faults.entries()) {
    cpSync(world.path("../a"), world.path(`../a${at}`), { recursive: true });
    world.write(under(`../a${at}`, fault));
    expect((await world.error(`../a${at}`)).code).toBe("integrity");
  }
  await Promise.all([0, 1, 2, 3].map((at) => fails(world, ["add", `../a${at}`], "integrity", strangersHome)));
  await succeeds(world, ["add", "../a"]);
  expect(await world.output("a")).toBe("1.0.0");
  await fails(world, ["sign", "a", "--key", "one"], "conflict");
  rmSync(world.path(".agents/skills/a/signature.sig"));
  expect((await world.error("a")).code).toBe("integrity");
  expect((await fails(world, ["verify"], "integrity")).details.edits).toEqual(["changed signature.sig"]);
});

test("an update that has lost its signature, or has only a stranger's, is `untrusted`", async () => {
  const { world, key } = await signedWorld();
  const repository = new Repository(world, {}, "a");
  await succeeds(world, ["add", repository.url]);
  expect(locked(world).a.signers).toEqual([key.id]);
  repository.commit({ ...typed("a", "1.1.0"), "signature.sig": null });
  await fails(world, ["update", "-y", "--force"], "untrusted");
  const stranger = await sign(world, "../a", "other", world.path("../stranger"));
  repository.commit();
  await fails(world, ["add", repository.url, "-y"], "untrusted");
  await succeeds(world, ["key", "trust", stranger.publicKey]);
  expect((await fails(world, ["update"], "approval_required")).message).toMatch(
    /signer: was one \w+, and is now other/,
  );
  repository.commit({ "signature.sig": null });
  await succeeds(world, ["update", "-y", "--allow-unsigned"]);
  expect(await world.output("a")).toBe("1.1.0");
});

test("`requireSignature` wants a key that is trusted for that name, and a revocation holds at the next call", async () => {
  const { world: author, key } = await signedWorld();
  const world = new World();
  const source = author.path("../a");
  expect((await world.cli(["add", source])).stdout).toContain(`${key.id.slice(0, 16)} (unknown)`);
  world.config({ policy: { requireSignature: true } });
  expect((await world.error("a")).code).toBe("untrusted");
  await fails(world, ["add", author.path("../b")], "untrusted");
  await succeeds(world, ["key", "trust", key.publicKey, "--for", "acme-*"]);
  expect((await world.error("a")).message).toContain("out of scope");
  await succeeds(world, ["key", "trust", "one", "--for", "b, a*"]);
  world.config({});
  await expect.poll(async () => (await world.run("a")).output).toBe("1.0.0");
  await succeeds(world, ["key", "revoke", "one"]);
  expect(await world.error("a")).toMatchObject({ code: "untrusted", message: expect.stringContaining("revoked") });
  await Promise.all(
    [["verify"], ["add", source, "--as", "again"], ["key", "trust", key.publicKey]].map((args) =>
      fails(world, args, "untrusted"),
    ),
  );
  expect((await succeeds(world, ["key", "list"])).keys).toMatchObject([{ name: "one", isRevoked: true, isOwn: false }]);
});

test("the system scope needs two keys, and one key that signs twice is one", async () => {
  const world = new World(under("../a", typed("a", "1.0.0")));
  const env = { SKILLCELL_SYSTEM: world.path("../system") };
  generateKey(world.home, "one", "p256", ["*"]);
  const signOnce = async () => {
    await sign(world, "../a", "one");
    return JSON.parse(world.read("../a/signature.sig"));
  };
  const [first, second] = [await signOnce(), await signOnce()];
  const point = ECDH.convertKey(
    Buffer.from(first.signatures[0].publicKey, "base64").subarray(-65),
    "prime256v1",
    null,
    "hex",
    "compressed",
  );
  const compressed = Buffer.from(`3039301306072a8648ce3d020106082a8648ce3d030107032200${point}`, "hex").toString(
    "base64",
  );
  const signatures = [...first.signatures, { ...second.signatures[0], keyid: "another", publicKey: compressed }];
  world.write({ "../a/signature.sig": { ...first, signatures } });
  await fails(world, ["add", "../a", "--scope", "system"], "untrusted", { env });
  await sign(world, "../a", "two");
  await succeeds(world, ["add", "../a", "--scope", "global"], { env });
  expect((await succeeds(world, ["verify"], { env })).skills).toMatchObject([{ name: "a", scope: "system", ok: true }]);
  expect((await succeeds(world, ["run", "a"], { env })).output).toBe("1.0.0");
  await succeeds(world, ["key", "trust", "two", "--for", "b"]);
  await fails(world, ["run", "a"], "untrusted", { env });
});

test("a signature covers a skill that lies among the signed files, and not one beside them", async () => {
  const world = new World({
    ...typed("inner", "1.0.0", {}, "skills/a/inner/"),
    ...typed("b", "2.0.0", {}, "skills/b/"),
  })
    .skill("a", "return context.call(input.path)", { permissions: ["skill:./inner", "skill:b"] })
    .config({ policy: { requireSignature: true } });
  await sign(world, "skills/a", "one");
  expect(await world.output("a", { path: "./inner" }, { yes: true })).toBe("1.0.0");
  expect((await world.error("a", { path: "b" }, { yes: true })).code).toBe("untrusted");
});

test("`pack` is reproducible and leaves secrets out, and `sign` covers just what it ships", async () => {
  const { world, key } = await signedWorld();
  const long = `${"deep/".repeat(60)}ü.txt`;
  const extra = {
    ".env": "A=1",
    "sub/.env.local": "",
    id_rsa: "",
    "notes.txt": readFileSync(key.privateKey),
    [long]: "",
  };
  world.write(under("../a", extra));
  symlinkSync(".env", world.path("../a/settings"));
  const { digest } = await succeeds(world, ["sign", "../a", "--key", "one"]);
  expect(await world.output("../a")).toBe("1.0.0");
  const packed = await succeeds(world, ["pack"], { cwd: "../a" });
  const bytes = readFileSync(packed.path);
  utimesSync(world.path("../a/execute.ts"), 1, 1);
  chmodSync(world.path("../a/execute.ts"), 0o600);
  await succeeds(world, ["pack"], { cwd: "../a" });
  expect(readFileSync(packed.path).equals(bytes)).toBe(true);
  await fails(world, ["pack", "--out", "dist/"], "usage", { cwd: "../a" });
  const names = [];
  list({ file: packed.path, sync: true, onReadEntry: ({ path }) => names.push(path.slice(8)) });
  expect(names).toEqual([long, "execute.ts", "package.json", "signature.sig", "skill.yaml"]);
  for (const [name, source] of [
    ["packed", packed.path],
    ["folder", "../a"],
  ])
    expect((await succeeds(world, ["add", source, "--as", name])).installed).toMatchObject([
      { digest, signers: [{ state: "trusted" }] },
    ]);
  expect(await world.output("packed")).toBe("1.0.0");
});

const object = (properties, required = [], more = {}) => ({ type: "object", properties, required, ...more });
const text = { type: "string" };
const tree = (leaf) => ({ $ref: "#/$defs/node", $defs: { node: object({ leaf, next: { $ref: "#/$defs/node" } }) } });

test.each([
  ["input", object({ a: text }), object({ a: { ...text, description: "A" }, b: text }), []],
  ["input", object({ a: { type: "integer" } }, ["a"]), object({ a: { type: "number" } }), []],
  ["input", object({}), object({ a: { ...text, default: "" } }, ["a"]), []],
  ["input", object({ a: text }), object({ a: { anyOf: [text, { type: "null" }] } }), []],
  ["input", object({ a: text }), object({ a: text }, ["a"]), ["`input.a` is now required"]],
  ["input", object({ a: text }), object({}), ["`input.a` is removed"]],
  ["input", object({ a: { enum: [1, 2] } }), object({ a: { enum: [1] } }), ["`input.a` changes its `enum`"]],
  [
    "input",
    object({ a: text }),
    object({ a: { ...text, maxLength: 3, pattern: "a" } }),
    ["`input.a` changes its `maxLength`", "`input.a` changes its `pattern`"],
  ],
  ["input", object({}), object({}, [], { additionalProperties: false }), ["`input.*` is no longer allowed"]],
  ["input", tree(text), tree({ type: "null" }), ["`input.leaf` changes its `type`"]],
  ["output", object({ a: text }), object({ a: text, b: text }, ["a", "b"]), []],
  ["output", undefined, text, []],
  ["output", object({ a: text }, ["a"]), object({ a: text }), ["`output.a` is no longer promised"]],
  ["output", object({ a: text }), object({}), ["`output.a` is removed"]],
  [
    "output",
    { type: "array", items: text },
    { type: "array", items: { type: ["string", "null"] } },
    ["`output[]` changes its `type`"],
  ],
  ["output", text, undefined, ["`output` changes its `type`"]],
])("a change to an %s schema is judged (%#)", (side, before, after, breaks) => {
  expect(schemaBreaks(side, before, after)).toEqual(breaks);
});

test("`pack` takes its name from a `package.json` with a byte-order mark, and refuses a broken one", async () => {
  const world = new World(under("a", { ...typed("a", "1.0.0"), "package.json": '\uFEFF{"name": "@acme/own"}\r\n' }));
  const { path } = await succeeds(world, ["pack", "./a"]);
  expect(JSON.parse(execFileSync("tar", ["-xzOf", path, "package/package.json"])).name).toBe("@acme/own");
  world.write({ "a/package.json": '{"name": "@acme/own",}' });
  expect((await fails(world, ["pack", "./a"], "invalid_manifest")).message).toContain("package.json");
});

test("an author who revokes a key can sign the same files with a new one", async () => {
  const world = new World(under("a", typed("a", "1.0.0")));
  generateKey(world.home, "new", "ed25519", ["*"]);
  await sign(world, "a", "old");
  await succeeds(world, ["key", "revoke", "old"]);
  expect((await succeeds(world, ["sign", "./a", "--key", "new"])).signers).toMatchObject([{ name: "new" }]);
  expect(await world.output("./a")).toBe("1.0.0");
});

test("a newer release's signature is refused, and never signed over", async () => {
  const { world } = await signedWorld();
  const newer = world.read("../a/signature.sig").replace(".v1+json", ".v2+json");
  const skillPackage = await readPackage(world.write({ "../a/signature.sig": newer }).path("../a"), () => undefined);
  expect(() => envelopeOf(skillPackage)).toThrow(expect.objectContaining({ code: "incompatible" }));
  await expect(sign(world, "../a", "two")).rejects.toMatchObject({ code: "incompatible" });
  expect(world.read("../a/signature.sig")).toBe(newer);
});

test("a newer release's package is refused", async () => {
  const opened = (wrapper) => {
    const world = new World(under("package", { ...typed("a", "1.0.0"), "package.json": { skillcell: { wrapper } } }));
    return unpack(execFileSync("tar", ["-cz", "package"], { cwd: world.workspace }), "a.tgz");
  };
  expect([...(await opened(1)).items.keys()].sort()).toEqual(["execute.ts", "skill.yaml"]);
  await expect(opened(2)).rejects.toMatchObject({ code: "incompatible" });
});
