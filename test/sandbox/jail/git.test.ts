import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { withoutCredentials } from "../../../src/sandbox/jail/files/git-views.js";
import { needsOverlay, ScriptWorld, stubEnv } from "../../runners/exec/support.js";
import { needs, REAL } from "../../support/processes.js";

const UPPER = '[filter "x"]\n\tclean = tr a-z A-Z\n\tsmudge = cat\n';
const ATTRIBUTES = { ".gitattributes": "*.dat filter=x\n" };
const COMMIT = "git add a.dat && git commit -qm x";

/** A repository with one commit. Paths that start with `../user` are in the user's home. */
function repository(context, files, settings = "") {
  needsOverlay(context);
  needs(context, "git");
  const world = new ScriptWorld(undefined, { "a.dat": "one\n", ...files });
  const env = { HOME: world.user, XDG_CONFIG_HOME: `${world.user}/.config` };
  stubEnv(env);
  const bare = (line) => execFileSync("sh", ["-c", line], { cwd: world.workspace, encoding: "utf8", stdio: "pipe" });
  bare("git init -q && git config user.name Me && git config user.email me@example.com");
  world.write({ ".git/config": world.read(".git/config") + settings });
  bare("git add -A && git commit -qm first");
  const jailed = (line, ...allow) => world.sh(line, { env, flags: allow.flatMap((each) => ["--allow", each]) });
  async function commit(...allow) {
    world.write({ "a.dat": "two\n" });
    await jailed(COMMIT, "fs-write:.git", ...allow);
    await world.cli(["runs", "apply", "last", "-y"]);
    return bare("git cat-file blob HEAD:a.dat");
  }
  return { world, bare, jailed, commit };
}

test.for([
  ["sed -e 's/[[:space:]]*$//'", true],
  ["sed -e 's/a/b/'", true],
  ["/home/u/compass/.venv/bin/python -m nbstripout", true],
  ["/home/u/secrets/bin/tokenize %f", true],
  ["perl tools/clean.pl", true],
  ["sed s/1234/X/", false],
  ["/usr/bin/sed -e 's/p@5!w#d//'", false],
  ["openssl enc -aes-256-cbc -k planted", false],
  ["openssl enc -pass pass:planted", false],
  ["gpg --passphrase planted -c", false],
  ["redact --passwords planted", false],
  ["SECRETKEY=planted crypt-tool", false],
  ["hide_passwords.py planted", false],
  ["python3 -c 'hide(password_planted)'", false],
  ["rg --passthru -r X foo", true],
  ["python3 tools/strip_secrets.py", true],
])("a jail gets the filter `%s`: %s", ([command, isShown]) => {
  expect(withoutCredentials(`[filter "x"]\nclean = ${command}`).includes(`${command}`)).toBe(isShown);
});

describe("git in a jail", REAL, () => {
  test.for([
    ["the repository", ATTRIBUTES, UPPER],
    ["the repository, in one direction", ATTRIBUTES, '[filter "x"]\n\tclean = tr a-z A-Z\n'],
    ["the user's settings", { ...ATTRIBUTES, "../user/.gitconfig": UPPER }],
    ["an include", { ...ATTRIBUTES, "../user/.gitconfig": "[include]\npath = more", "../user/more": UPPER }],
    [
      "a conditional include",
      { ...ATTRIBUTES, "../user/.gitconfig": '[includeIf "gitdir:/"]\npath = ~/more', "../user/more": UPPER },
    ],
    ["the user's attributes", { "../user/.config/git/attributes": "*.dat filter=x" }, UPPER],
  ])("applies a filter from %s", async ([, files, settings], context) => {
    const { bare, jailed, commit } = repository(context, files, settings);
    bare("touch -d 2001-01-01 a.dat");
    expect(await jailed("git status --short && echo clean")).toMatchObject({ stdout: "clean\n" });
    expect(await commit()).toBe("TWO\n");
  });

  test("applies the user's filter for a skill with a command of its own", async (context) => {
    const { world } = repository(context, { ...ATTRIBUTES, "../user/.gitconfig": `${UPPER}[user]\nname = Private` });
    const command = [
      "sh",
      "-c",
      "git hash-object a.dat; git rev-parse HEAD:a.dat; git config --system user.name; true",
    ];
    world.write({ "skills/a/skill.yaml": { command, protocol: "text", permissions: ["fs-read"] } });
    expect(await world.output("a", {}, { yes: true })).toMatch(/^(\w+\n)\1$/);
  });

  test.for(["", "\tsmudge = cat\n"])(
    "commits nothing if a filter's program is outside the jail",
    async (more, context) => {
      const files = { ...ATTRIBUTES, "../user/upper": "tr a-z A-Z" };
      const { commit } = repository(context, files, `[filter "x"]\n\tclean = sh ~/upper\n${more}`);
      expect(await commit()).toBe("ONE\n");
    },
  );

  test("runs a filter whose command ends in a comment", async (context) => {
    const { commit } = repository(context, ATTRIBUTES, '[filter "x"]\n\tclean = "tr a-z A-Z # up"\n\tsmudge = cat\n');
    expect(await commit()).toBe("TWO\n");
  });

  test("gets no filter command that may hold a secret, and commits nothing without it", async (context) => {
    const settings = '[filter "x"]\n\tclean = sed s/two/planted/\n\tsmudge = cat\n';
    const { jailed, commit } = repository(context, ATTRIBUTES, settings);
    expect((await jailed("cat .git/config")).stdout).not.toContain("planted");
    expect(await commit()).toBe("one\n");
  });

  test.for([
    "[filter \"x\"]\nclean = sed -e 's/[[:space:]]*$//'\n[diff \"x\"]\ntextconv = sed -e 's/a/b/'",
    '[diff "x"]\ntextconv = sed s/planted/X/',
    '[filter "x"]\nclean = sed s/planted/X/',
    '[filter "x"]\nclean = missing-program',
    '[filter "x"]\nclean = missing-program\nsmudge = missing-program',
  ])("reads a repository with %j", async (settings, context) => {
    const { world, jailed } = repository(context, { ".gitattributes": "*.dat filter=x diff=x\n" }, settings);
    world.write({ "a.dat": "two\n" });
    const { stdout } = await jailed("git status --short && git -C . diff --stat && git diff && echo done");
    expect(stdout).toMatch(/^ M a.dat\n.*1 file changed.*\+two\ndone\n$/s);
  });

  test.for([
    ["sed s/two/TWO/", "fs-read:.git/config", "fs-read:.git/config"],
    ["sh $PWD/../user/upper", "fs-read:PATH", "fs-read:../user/upper"],
  ])("names the flag that lets the filter `%s` run", async ([command, named, allow], context) => {
    const files = { ...ATTRIBUTES, "../user/upper": "tr a-z A-Z" };
    const { world, jailed, commit } = repository(context, files, `[filter "x"]\n\tclean = ${command}\n`);
    world.write({ "a.dat": "two\n" });
    expect((await jailed("git add a.dat 2>&1; true", "fs-write:.git")).stdout).toContain(`--allow ${named}`);
    expect(await commit(allow)).toBe("TWO\n");
  });

  test("shows a bare clone's settings without their login", async (context) => {
    const { bare, jailed } = repository(context, {});
    bare(
      "git clone -q --bare . mirror.git && git -C mirror.git remote set-url origin https://me:planted@example.com/r",
    );
    expect((await jailed("git -C mirror.git remote get-url origin")).stdout).toBe("https://example.com/r\n");
  });

  test("lists no masked file as changed", async (context) => {
    const { jailed } = repository(context, {
      ".mcp.json": '{"env":{"API_KEY":"planted"}}',
      "secrets/db.txt": "planted",
    });
    expect((await jailed("git status --short && echo clean")).stdout).toBe("clean\n");
  });

  test("works with Git LFS", async (context) => {
    needs(context, "git-lfs");
    const { bare, jailed, commit } = repository(context, {});
    bare("git lfs install && git lfs track '*.dat' && git add --renormalize . && git add . && git commit -qm lfs");
    bare("touch -d 2001-01-01 a.dat");
    expect(await jailed("git status --short && echo clean")).toMatchObject({ stdout: "clean\n" });
    expect(await commit()).toMatch(/^version https:/);
    expect(bare("rm a.dat && git checkout -q a.dat && cat a.dat")).toBe("two\n");
  });

  test("commits no plaintext with git-crypt, whose key needs a permission", async (context) => {
    needs(context, "git-crypt");
    const { bare, jailed, commit } = repository(context, {});
    bare(
      "git-crypt init && echo '*.dat filter=git-crypt' > .gitattributes && git add --renormalize . && git commit -qm c",
    );
    const first = bare("git cat-file blob HEAD:a.dat");
    expect((await jailed("cat .git/git-crypt/keys/default")).stdout).toBe("");
    expect(await commit()).toBe(first);
    const second = await commit("fs-read:.git/git-crypt");
    expect([second === first, second]).toEqual([false, expect.stringContaining("GITCRYPT")]);
  });
});
