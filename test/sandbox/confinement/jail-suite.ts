import { randomInt } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { descendants, needs, processesNamed } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";
import { confinementSuite } from "./suite.js";

const SUBJECT = readFileSync(new URL("python-subject.py", import.meta.url), "utf8");

/** The shared suite, and what only a program can try, for a Python script in one kind of jail. */
export function jailSuite({
  programs,
  env = {},
  manifest: fixed = {},
  forwardsTcp = true,
  namesStreams = true,
  ...more
}) {
  const requires = (context) => {
    for (const program of ["python3", ...programs]) needs(context, program);
  };
  function install(world, manifest) {
    for (const pair of Object.entries(env)) vi.stubEnv(...pair);
    onTestFinished(() => vi.unstubAllEnvs());
    return world.write({
      "skills/subject/skill.yaml": {
        name: "subject",
        command: ["python3", "{{ skill.dir }}/main.py"],
        ...fixed,
        ...manifest,
      },
      "skills/subject/main.py": SUBJECT,
    });
  }
  function subject(context, manifest = {}) {
    requires(context);
    return install(new World(), manifest);
  }
  const yes = { yes: true };

  confinementSuite({ install, requires, blocked: "skill_failed", isJail: true, ...more });

  test("a fork loop is stopped at the limit on processes", async (context) => {
    const world = subject(context, { limits: { processes: 8, memory: "1GB" } });
    const error = await world.error("subject", { do: "fork", count: 40 });
    expect(error).toMatchObject({ code: "resource_exhausted", details: { limit: "processes", allowed: 8 } });
    expect(descendants().filter(({ command }) => !command.includes("deno"))).toEqual([]);
  });

  test("a detached child ends with the call, whether that returns or times out", async (context) => {
    const world = subject(context, { limits: { timeout: "5s" } });
    const mark = `600.${randomInt(1e9)}`;
    expect(await world.output("subject", { do: "detach", mark })).toBe("left");
    expect(processesNamed(mark)).toEqual([]);
    expect((await world.error("subject", { do: "detach", mark, wait: 600 })).code).toBe("timeout");
    expect(processesNamed(mark)).toEqual([]);
  });

  test("a connection that skips the proxy reaches only a granted loopback origin", async (context) => {
    const [granted, other] = [await serve(), await serve()];
    const world = subject(context, { permissions: [`network:${granted.origin}`] });
    const connect = ({ port }) => world.run("subject", { do: "connect", host: "127.0.0.1", port }, yes);
    expect(await connect(granted)).toMatchObject(forwardsTcp ? { output: "ok" } : { error: { code: "skill_failed" } });
    expect([(await connect(other)).error.code, other.requests]).toEqual(["skill_failed", []]);
  });

  test("large input and output pass whole, through `/dev/stdin` and its kin where those open", async (context) => {
    const line = namesStreams ? "echo said >/dev/stderr && cat /dev/stdin >/dev/stdout" : "echo said >&2 && cat";
    const command = ["sh", "-c", line];
    const logs = [];
    const onLog = ({ message }) => logs.push(message);
    const input = { text: "é".repeat(200_000) };
    expect(await subject(context, { command }).output("subject", input, { onLog })).toEqual(input);
    expect(logs).toEqual(["said"]);
  });

  test("a Node program's own `fetch` goes through the proxy", async (context) => {
    const [granted, other] = [await serve(), await serve()];
    const code =
      "for (const url of process.argv.slice(1)) console.log(await fetch(url).then((r) => r.ok, () => false))";
    const command = [process.execPath, "--input-type=module", "-e", code, granted.origin, other.origin];
    const world = subject(context, { command, protocol: "text", permissions: [`network:${granted.origin}`] });
    expect([await world.output("subject", {}, yes), other.requests]).toEqual(["true\nfalse\n", []]);
  });

  test("the user's variables stay outside, but for those granted", async (context) => {
    const world = subject(context, { permissions: ["env:GIVEN"], environment: { FIXED: "fixed" } });
    vi.stubEnv("GIVEN", "given");
    vi.stubEnv("PRIVATE", "planted");
    const seen = await world.output("subject", { do: "environment" }, yes);
    expect(seen).toMatchObject({ GIVEN: "given", FIXED: "fixed" });
    expect(JSON.stringify(seen)).not.toContain("planted");
  });

  test("`tcp://` opens one port to a client that knows nothing of proxies", async (context) => {
    const [granted, other] = [await serve(), await serve()];
    const world = subject(context, { permissions: [`network:tcp://localhost:${granted.port}`] });
    const connect = ({ port }) => world.run("subject", { do: "connect", host: "localhost", port }, yes);
    expect(await connect(granted)).toMatchObject(
      forwardsTcp ? { output: "ok" } : { error: { code: "sandbox_unavailable" } },
    );
    expect((await connect(other)).ok).toBe(false);
    expect(other.requests).toEqual([]);
  });
}
