import { describe, expect, test } from "vitest";
import { act, undo, withService } from "./service.js";

/**
 * What the language means, on any engine. `run(world, input, { signal, origin })` runs the world's `flow.yaml`, approved,
 * and gives `{ output }` or `{ error }`, with the `steps` as they ended.
 */
export function workflowSuite(engine, run) {
  async function flow(manifest, input = {}, begin = (_service) => undefined) {
    const { world, service, origin } = await withService({ "flow.yaml": manifest });
    return { ...(await run(world, input, { origin, signal: begin(service) })), service };
  }

  describe(engine, () => {
    test("steps run in order, and a whole template keeps its type", async () => {
      const give = { n: "{{ steps.a.output.n | plus: 1 }}", text: "n={{ steps.a.output.n }}", raw: "{{ input.raw }}" };
      const { output, service } = await flow(
        { steps: [act("a", { give: { n: 1 } }), act("b", { give })] },
        { raw: "{{ os }}" },
      );
      expect([output, service.ids()]).toEqual([{ n: 2, text: "n=1", raw: "{{ os }}" }, ["a", "b"]]);
    });

    test("a false condition skips, in each spelling, and what reads through the step is left out", async () => {
      const conditions = [
        "input.go",
        "{{ input.go }}",
        "input.go\nand true\n",
        "os === 'none'",
        "{{ len input.list > 0 }}",
        false,
      ];
      const give = {
        gone: "{{ steps.s0.output.id }}",
        null: "{{ steps.s0.output }}",
        skipped: "{{ steps.s0.skipped }}",
      };
      const { output, steps, service } = await flow(
        { steps: [...conditions.map((when, at) => act(`s${at}`, {}, { when })), act("last", { give })] },
        { go: false, list: [] },
      );
      expect([output, service.ids()]).toEqual([{ null: null, skipped: true }, ["last"]]);
      expect(steps[0]).toMatchObject({ status: "skipped", reason: "`input.go` is false." });
    });

    test("a false condition in a block scalar skips, with braces or without, and says why", async () => {
      const steps = ["|\n      {{ input.go }}", ">\n      input.go", ">-\n      {{\n      input.go\n      }}"].map(
        (when, at) => `  - name: s${at}\n    skill: act\n    input: { id: s${at} }\n    when: ${when}\n`,
      );
      const ended = await flow(`steps:\n${steps.join("")}`, { go: false });
      expect([ended.error, ended.service.ids()]).toEqual([undefined, []]);
      expect(ended.steps).toMatchObject(
        Array(3).fill({ status: "skipped", reason: expect.stringContaining("input.go") }),
      );
    });

    test("braces in a value stay text, through a longer text, a filter and a later step", async () => {
      const give = ["is {{ input.raw }}", "{{ input.raw | append: '!' }}"];
      const manifest = { steps: [act("a", { give })], result: "{{ steps.a.output | join: ' ' }}" };
      expect((await flow(manifest, { raw: "{{ os }}" })).output).toBe("is {{ os }} {{ os }}!");
    });

    test("an undefined name, or a condition that gives text, fails the step", async () => {
      const missing = await flow({ steps: [act("a", { x: "{{ input.nmae }}" })] }, { name: 1 });
      expect(missing.error).toMatchObject({ code: "invalid_input", hint: expect.stringContaining("`name`") });
      const text = await flow({ steps: [act("a", {}, { when: "input.go" })] }, { go: "false" });
      expect(text.error.message).toContain("must give `true` or `false`");
      expect([...missing.service.calls, ...text.service.calls]).toEqual([]);
    });

    test("a field named `size` is that field, and `default` keeps a `false`", async () => {
      const result = [
        "{{ input.a.size }}",
        "{{ input.b.size | default: 'none' }}",
        "{{ input.c.size }}",
        "{{ input.d | default: true }}",
      ];
      const { output } = await flow({ steps: [], result }, { a: { size: 7 }, b: { x: 1 }, c: [1, 2], d: false });
      expect(output).toEqual([7, "none", 2, false]);
    });

    test("values are read as people write them", async () => {
      const result = [
        "{{ .5 }}",
        "{{ input.n | times: -.5 }}",
        "{{ input.list.1 }}",
        "{{ input.none | default: [] }}",
        "{{ input.none | default: {} }}",
        "a {{- input.n -}} b",
        `{{ '{"a":{}}' | append: "{{" }}`,
      ];
      const { output } = await flow({ steps: [], result }, { n: 4, list: ["a", "b"] });
      expect(output).toEqual([0.5, -2, "b", [], {}, "a4b", '{"a":{}}{{']);
    });

    test("`each` keeps the order of its list, and retries and falls back for each item", async () => {
      const each = [
        { id: "slow", after: "last" },
        { id: "flaky", fail: 1, retryable: true },
        { id: "bad", fail: true },
        { id: "last" },
      ];
      const fallback = [{ value: { id: "no {{ item.id }}" } }];
      const step = { skill: "act", each, input: "{{ item }}", concurrency: 2, retry: { delay: "1ms" }, fallback };
      const { output, service } = await flow({ steps: [step], result: "{{ steps.act.output | map: 'id' }}" });
      expect(output).toEqual(["slow", "flaky", "no bad", "last"]);
      expect(service.ids().filter((id) => id !== "slow")).toEqual(["flaky", "flaky", "bad", "last"]);
      expect(new Set(each.flatMap(({ id }) => service.keysOf(id))).size).toBe(4);
    });

    test("a group runs at once, and one failure cancels the rest", async () => {
      const both = await flow({ steps: [{ parallel: [act("a", { after: "b" }), act("b")] }] });
      expect(both.output).toEqual({ a: { id: "a" }, b: { id: "b" } });
      const parallel = [act("stuck", { hang: true }), act("bad", { fail: true, after: "stuck" })];
      const { error, steps } = await flow({ steps: [{ parallel }, act("never")] });
      expect([error.details.step, steps.map(({ status }) => status)]).toEqual([
        "bad",
        ["cancelled", "failed", "skipped"],
      ]);
    });

    test("only a retryable error is retried, with backoff and one key", async () => {
      const retry = { attempts: 3, delay: "60ms" };
      const { error, service } = await flow({
        steps: [act("flaky", { fail: 2, retryable: true }, { retry }), act("bad", { fail: true }, { retry })],
      });
      expect([service.ids(), service.keysOf("flaky").length]).toEqual([["flaky", "flaky", "flaky", "bad"], 1]);
      expect(service.calls[2].at - service.calls[1].at).toBeGreaterThan(115);
      expect(error).toMatchObject({ code: "skill_failed", details: { step: "bad", attempts: 1 } });
    });

    test("a timeout ends an attempt, and fallbacks are tried in order", async () => {
      const fallback = [
        { skill: "act", input: { id: "second", fail: true }, timeout: "20s" },
        { skill: "act", input: { id: "third", give: "{{ error.message }}" }, timeout: "20s" },
      ];
      const slow = act("slow", { hang: true }, { timeout: "100ms", fallback: [{ value: "{{ error.code }}" }] });
      const result = ["{{ steps.first.output }}", "{{ steps.slow.output }}"];
      const { output } = await flow({ steps: [act("first", { fail: true }, { fallback }), slow], result });
      expect(output).toEqual([expect.stringContaining("second broke"), "timeout"]);
    });

    test("undo runs in reverse, for what ran and finished, and goes on after one fails", async () => {
      const { error, service } = await flow({
        steps: [
          act("a", {}, undo("undo {{ steps.a.output.id }}")),
          act("skipped", {}, { when: false, ...undo("never") }),
          act("valued", { fail: true }, { fallback: [{ value: 1 }], ...undo("never") }),
          act("b", {}, undo("undo b", { fail: true })),
          act("c", { id: "c{{ item }}" }, { each: [1, 2], ...undo("undo {{ steps.c.output.id }}") }),
          act("bad", { fail: true, retryable: true }, { retry: { attempts: 2, delay: "1ms" }, ...undo("never") }),
        ],
      });
      expect(service.ids().slice(-5)).toEqual(["bad", "undo c2", "undo c1", "undo b", "undo a"]);
      expect(error.message).toMatch(
        /^Step `bad` failed after 2 attempts: .*bad broke.* Undone: .*`a`\. Could not undo: `b`/,
      );
      expect(error.details).toMatchObject({ attempts: 2, undone: ["c[1]", "c[0]", "a"], undoFailed: [{ step: "b" }] });
    });

    test("a cancelled run undoes its steps, and takes no fallback", async () => {
      const steps = [act("a", {}, undo("undo a")), act("b", {}, { fallback: [{ value: 1 }] })];
      const { error, service } = await flow({ steps }, {}, (watched) => {
        const controller = new AbortController();
        watched.onCall = ({ id }, answer) => (id === "b" ? controller.abort() : answer());
        return controller.signal;
      });
      expect([error.code, error.details.undone, service.ids()]).toEqual(["cancelled", ["a"], ["a", "b", "undo a"]]);
    });
  });
}
