// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are lines of source code
import { expect, test } from "vitest";
import { execute } from "../../skills/git-diff-analyzer/execute.js";
import { World } from "../support/world.js";
import { Repository } from "./repository.js";

const adding = (path, line) => `--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+${line}\n`;
const risksOf = (path, line) => execute({ diff_output: adding(path, line), max_file_size_kb: 10240 }).risks;

test("gives true paths and line numbers, for added lines only", async () => {
  const filler = "keep\n".repeat(20);
  const repo = new Repository({ "é x.js": `eval(old);\n${filler}debugger;\n${filler}` });
  repo.write({ "é x.js": `${filler}debugger;\n  eval(code);\r\n${filler}const password = "hunter2";\n` });
  for (const style of ["-U3", "-U0", "--color"]) {
    expect((await repo.analyze(repo.git("diff", style))).risks).toEqual([
      { file_path: "é x.js", line_number: 22, risk_type: "eval_usage", snippet: "eval(code);" },
      { file_path: "é x.js", line_number: 43, risk_type: "hardcoded_password", snippet: 'const password = "****";' },
    ]);
  }
});

test.each([
  ["a.js", "const dbPassword = 'hunter2';"],
  ["a.js", 'connect({ password: "a \\"hunter2\\" b" })'],
  ["a.js", 'config["password"] = `hunter2`'],
  ["a.js", 'const password = process.env.PASSWORD || "hunter2";'],
  ["a.js", 'if (password === "hunter2") enter();'],
  ["a.js", 'password = "abc" + "hunter2"'],
  ["a.js", 'log("password:", x); password = "hunter2"'],
  ["a.js", 'body = "{\\"password\\": \\"hunter2\\"}"'],
  ["a.js", 'url = "postgres://app:hunter2@db/main"'],
  ["a.ts", 'const password: string = "hunter2";'],
  ["a.py", 'PASSWORD = b"""hunter2"""'],
  ["a.go", 'passwd := "hunter2"'],
  ["a.php", "['password' => 'hunter2']"],
  ["A.java", 'source.setPassword("hunter2");'],
  ["A.cs", 'var c = "Server=db;Password=hunter2;";'],
  ["a.json", '"password": "hunter2",'],
  ["a.yml", "  POSTGRES_PASSWORD: correct hunter2"],
  [".env", "DB_PASS=hunter2"],
  ["run.sh", "mysql --password=hunter2"],
])("finds and masks the password in %s: %s", (path, line) => {
  const risks = risksOf(path, line);
  expect(risks.map(({ risk_type }) => risk_type)).toEqual(["hardcoded_password"]);
  expect(risks[0].snippet).not.toContain("hunter2");
});

test.each([
  ["debugger_statement", "a.js", "debugger"],
  ["debugger_statement", "a.ts", "if (x) { debugger; } // why"],
  ["debugger_statement", "a.html", "<script>debugger;</script>"],
  ["eval_usage", "a.js", "const x = window.eval (code)"],
  ["eval_usage", "a.js", "items.map(x=>eval(x))"],
  ["eval_usage", "a.js", "`${eval(x)}`"],
  ["eval_usage", "a.py", "if eval(x): pass"],
  ["eval_usage", "a.py", "return eval(input('> '))"],
  ["eval_usage", "a.html", '<a onclick="eval(x)">'],
])("finds %s in %s: %s", (risk_type, path, line) => {
  expect(risksOf(path, line)).toMatchObject([{ risk_type, snippet: line }]);
});

test.each([
  ["a.js", "password = process.env.X"],
  ["a.js", 'const password = "";'],
  ["a.js", "password: `${secret}`,"],
  ["a.js", 'type={hidden ? "password" : "text"}'],
  ["a.js", 'if (typeof password === "string") {'],
  ["a.js", 'url + "&password=" + password + "&x=1"'],
  ["a.js", 'passwordLabel: "Secret", forgotPassword: "/forgot-password", password: "Password"'],
  ["a.ts", "password: string;"],
  ["a.py", 'connect(password=password, user="me")'],
  ["a.py", 'password = input("Password: ")'],
  ["a.yml", "password: ${{ secrets.PASSWORD }}"],
  [".env.example", "PASSWORD="],
  ["run.sh", 'PASSWORD="$1"; OTHER_PASSWORD="$from_vault"'],
  ["a.md", "postgres://user:password@host"],
  ["a.js", "retrieval(x); my_eval(x); $eval(x); page.$eval(x)"],
  ["a.py", "model.eval()"],
  ["a.py", "def eval(self, x):"],
  ["a.js", "  eval(node) {"],
  ["a.js", 'warn("no eval(x) here; debugger;") // nor eval(y); debugger'],
  ["a.js", " * Attach the debugger"],
  ["a.js", "this.debugger = new Debugger(); use(x.debugger);"],
  ["README.md", "Start the debugger; then call eval(x)."],
])("finds nothing in %s: %s", (path, line) => {
  expect(risksOf(path, line)).toEqual([]);
});

test("masks a password in every snippet of its line, wherever the snippet is cut", () => {
  const secret = "Z".repeat(300);
  for (let gap = 0; gap < 200; gap += 7) {
    const pad = " ".repeat(gap);
    const risks = risksOf("a.js", `use("${secret}");${pad}eval(x);${pad}password = "${secret}";${pad}debugger;`);
    expect(risks).toHaveLength(3);
    for (const { snippet } of risks) expect(snippet).toMatch(/^[^Z]{1,200}$/);
  }
  expect(risksOf("a.js", 'eval(x, { apiKey: "abc" }) // password: hunter2')[0].snippet).not.toMatch(/abc|hunter2/);
});

test.each([
  'STRIPE_KEY = "otter"',
  'stripeKey: "otter"',
  'GITHUB_PAT = "otter"',
  'headers = { Authorization: "Basic otter" }',
  'connect("otter4b6c8d0e2f4a6b8")',
])("masks %s beside a password", (code) => {
  const [{ snippet }] = risksOf("a.js", `password = "hunter2"; ${code}; base64EncodeUtf8Text(name)`);
  expect(snippet).toMatch(/^password = "\*{4}"; .*"\*{4}".*; base64EncodeUtf8Text\(name\)$/);
});

test("keeps the key readable when the password is the same word", () => {
  expect(risksOf("a.js", 'password = "password"')).toMatchObject([{ snippet: 'password = "****"' }]);
});

test("a change over the size limit is counted, and named as not scanned", async () => {
  const diff_output = adding("big.js", `eval(x); // ${"é".repeat(600)}`) + adding("small.js", "eval(x)");
  const world = new World();
  expect(await world.output("git-diff-analyzer", { diff_output, max_file_size_kb: 1 })).toMatchObject({
    summary: { added_lines: 2 },
    risks: [{ file_path: "small.js" }],
    not_scanned: ["big.js"],
  });
  expect((await world.error("git-diff-analyzer", { diff_output, max_file_size_kb: 0 })).code).toBe("invalid_input");
});

test("long lines stay within the CPU limit", async () => {
  const world = new World();
  const pieces = ["password", "password=", 'password="', 'pwd="aaaa",', "x.eval(a)", "debugger ", "://a:", " ", "\\"];
  for (const piece of pieces) {
    const diff_output = adding("a.js", `eval(x);${piece.repeat(1e6 / piece.length)}.`);
    const { risks } = await world.output("git-diff-analyzer", { diff_output, max_file_size_kb: 10240 });
    for (const { snippet } of risks) expect(snippet.length).toBeLessThan(400);
  }
  await world.output("git-diff-analyzer", { diff_output: `diff --git ${"a ".repeat(1e6)}b/c\nnew mode 100755\n` });
});
