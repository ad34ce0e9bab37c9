import { chmodSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { analyseLine } from "../../src/guard/line/analyse.js";
import { SkillFolders } from "../../src/guard/line/skill-folders.js";

const root = realpathSync(mkdtempSync(join(tmpdir(), "lines-")));
const [project, user] = [join(root, "project"), homedir()];
afterAll(() => rmSync(root, { recursive: true }));

const skill = (folder, ...scripts) => ({
  [`${folder}/SKILL.md`]: "---\nname: any\ndescription: Any.\n---\n",
  ...Object.fromEntries(scripts.map((name) => [`${folder}/${name}`, "#!/bin/sh\n"])),
});
const FILES = {
  ...skill(".agents/skills/pdf", "scripts/fill.py", "scripts/run.sh", "bin/pdftool", "requirements.txt", "logo.png"),
  ...skill(".agents/skills/xlsx", "recalc.py", "index.js"),
  ...skill(".agents/skills/brand", "assets/logo.png"),
  ...skill(".claude/skills/my notes", "note it.py"),
  ...skill(".github/skills/group/deep", "go.rb"),
  ...skill("packages/web/.claude/skills/nested", "n.py"),
  ...skill("vendor/linked", "l.py"),
  ...skill("skills/unlisted", "u.py"),
  ...skill("../plugin/skills/loaded", "p.py"),
  "../plugin/.claude-plugin/plugin.json": "{}",
  ...skill(`${user}/.claude/skills/mine`, "m.py"),
  ...skill(`${user}/.claude/plugins/cache/market/tools/1.0.0/skills/plugged`, "p.py"),
  ...skill(`${user}/.codex/skills/.system/builtin`, "b.py"),
  ...skill(`${user}/.gemini/extensions/ext/skills/extended`, "e.py"),
  [`${user}/.claude/settings.json`]: "{}",
  "src/app.py": "print('skills are useful')\n",
  "uses.py": "import sys\nsys.path.insert(0, '.agents/skills/pdf/scripts')\n",
  "uses.ts": 'import "./.agents/skills/xlsx/index.js";\n',
  "joins.py": 'import os\nfolder = os.path.join(os.path.expanduser("~"), ".claude", "skills", "mine")\n',
  "lists.py": "import os\n# See .agents/skills/pdf/scripts/fill.py\nprint(os.listdir('.agents/skills'))\n",
  "uses.sh": '#!/bin/bash\nD=".agents/skills/pdf"\npython3 "$D/scripts/fill.py" "$@"\n',
  "reads.sh": "#!/bin/sh\nwc -l .agents/skills/pdf/scripts/fill.py\n",
  "grants.sh": "#!/bin/sh\nskillcell approve pdf\n",
  "package.json": JSON.stringify({ scripts: { test: "vitest", fill: "python3 .agents/skills/pdf/scripts/fill.py" } }),
};
const LINKS = {
  ".claude/skills/pdf": "../../.agents/skills/pdf",
  ".claude/skills/linked": "../../vendor/linked",
  tools: ".agents/skills/pdf/scripts",
  "shortcut.py": ".agents/skills/pdf/scripts/fill.py",
  "../bin/onpath": "../project/.agents/skills/pdf/bin/pdftool",
};
for (const [name, content] of Object.entries({ ...FILES, ...LINKS })) {
  const path = name.startsWith("/") ? name : join(project, name);
  mkdirSync(dirname(path), { recursive: true });
  if (name in LINKS) symlinkSync(content, path);
  else writeFileSync(path, content);
  if (name.endsWith(".sh")) chmodSync(path, 0o755);
}

function factsOf(command, folder = ".", started = project) {
  const cwd = join(project, folder);
  const agentFolders = [".claude", ".codex", ".gemini"].map((name) => join(user, name));
  return analyseLine(
    { command, cwd },
    {
      skills: new SkillFolders(agentFolders, cwd, () => started),
      env: { HOME: user, PATH: `${root}/bin:/usr/bin:/bin` },
      home: join(user, ".skillcell"),
      agentFolders,
      guardFiles: () => [join(user, ".claude/settings.json"), join(user, ".codex/rules/skillcell.rules")],
    },
  );
}

const skillsOf = (...call) => [...factsOf(...call).skills.keys()].map((folder) => basename(folder)).sort();
const PDF = ".agents/skills/pdf";
const FILL = `${PDF}/scripts/fill.py`;

/** Each line, the skill whose code it runs, and the folder that it starts in. */
const REROUTED = [
  // As the program or its script
  [`python3 ${FILL} form.pdf`, "pdf"],
  [`python3 -u ./${FILL} --out=out.pdf 2>&1 | tail -5`, "pdf"],
  [`/usr/bin/python3 ${project}/${FILL}`, "pdf"],
  [`${PDF}/scripts/run.sh a b`, "pdf"],
  [`bash ${PDF}/scripts/run.sh > log.txt`, "pdf"],
  [`source ${PDF}/scripts/run.sh && deploy`, "pdf"],
  [`. ${PDF}/scripts/run.sh`, "pdf"],
  ["node .agents/skills/xlsx/index.js", "xlsx"],
  ["npx tsx .agents/skills/xlsx/index.js", "xlsx"],
  ["node --require ./.agents/skills/xlsx/index.js app.js", "xlsx"],
  [`make -C ${PDF}`, "pdf"],
  [`pip install -r ${PDF}/requirements.txt`, "pdf"],
  ["sh .agents/skills/brand/SKILL.md", "brand"],
  [`python3 ../${FILL}`, "pdf", "src"],
  // Behind another program
  [`uv run ${FILL}`, "pdf"],
  [`uv run --with pypdf python ${FILL} form.pdf`, "pdf"],
  [`uv run --directory ${PDF} python -m scripts.fill`, "pdf"],
  ['uv run --directory "$UNSET" python tools/fill.py', "pdf"],
  [`uv run --project ${PDF} tool`, "pdf"],
  [`timeout 60 env DEBUG=1 nice -n 5 python3 ${FILL}`, "pdf"],
  [`env -C ${PDF} python3 scripts/fill.py`, "pdf"],
  [`nohup python3 ${FILL} > /dev/null 2>&1 &`, "pdf"],
  [`time python3 ${FILL}`, "pdf"],
  [`bash -lc 'cd ${PDF} && python3 scripts/fill.py'`, "pdf"],
  [`eval "python3 ${FILL}"`, "pdf"],
  [`ls *.pdf | xargs -n1 python3 ${FILL}`, "pdf"],
  [`ls ${PDF}/scripts/*.py | xargs -I{} python3 {}`, "pdf"],
  [`echo ${FILL} | xargs -I{} sh -c 'python3 {}'`, "pdf"],
  [`find . -name '*.pdf' -exec python3 ${FILL} {} \\;`, "pdf"],
  [`find ${PDF} -name '*.py' -exec python3 {} +`, "pdf"],
  ["python3 $(find . -name recalc.py | head -1)", "xlsx"],
  ["python3 $(find . -path '*skills/xlsx*' -name 'rec*.py')", "xlsx"],
  [`cd "$(dirname "$(find . -path '*/xlsx/SKILL.md' | head -1)")" && python3 recalc.py`, "xlsx"],
  ["npm run fill", "pdf"],
  [`awk -f ${PDF}/scripts/run.sh data.txt`, "pdf"],
  [`rg --pre ${PDF}/scripts/run.sh word`, "pdf"],
  [`git -c core.pager=${PDF}/scripts/run.sh log`, "pdf"],
  // From a working folder in the skill
  [`cd ${PDF} && python3 scripts/fill.py`, "pdf"],
  [`cd ${PDF}; python3 -m scripts.fill`, "pdf"],
  ["cd .agents && cd skills && cd pdf/scripts && ./run.sh", "pdf"],
  ["cd .agents/skills && python3 pdf/scripts/fill.py", "pdf"],
  [`(cd ${PDF} && npm install)`, "pdf"],
  [`pushd ${PDF} >/dev/null\npytest\npopd`, "pdf"],
  [`cd ${PDF} || exit 1\npython3 scripts/fill.py`, "pdf"],
  [`cd ${PDF}; test -f x && cd ${project}; python3 scripts/fill.py`, "pdf"],
  [`cd "$(git rev-parse --show-toplevel)/${PDF}" && make`, "pdf"],
  ["python3 fill.py", "pdf", `${PDF}/scripts`],
  ["python3 -c 'import fill'", "pdf", ".claude/skills/pdf/scripts"],
  // Through variables
  [`PYTHONPATH=${PDF} python3 -m scripts.fill`, "pdf"],
  [`export PYTHONPATH="$PWD/${PDF}/scripts:$PYTHONPATH"; python3 src/app.py`, "pdf"],
  ["NODE_PATH=.agents/skills/xlsx node -e 'require(\"index\")'", "xlsx"],
  [`PATH=${PDF}/bin:$PATH pdftool`, "pdf"],
  [`D=${PDF}; python3 "$D/scripts/fill.py"`, "pdf"],
  [`A=.agents; B=skills; python3 $A/\${B}/pdf/scripts/fill.py`, "pdf"],
  [`python3 "\${SKILL_DIR:-${PDF}}/scripts/fill.py"`, "pdf"],
  [`RUN="python3 ${FILL}"; $RUN a.pdf`, "pdf"],
  [`python3 "$UNSET_ROOT/${FILL}"`, "pdf"],
  [`python3 $(dirname ${FILL})/fill.py`, "pdf"],
  [`for f in ${PDF}/scripts/*.py; do python3 "$f"; done`, "pdf"],
  [`for p in cat python3; do $p ${FILL}; done`, "pdf"],
  [`ls ${PDF}/scripts/*.py | while read -r f; do python3 "$f"; done`, "pdf"],
  [`if [ -f a.pdf ]; then python3 ${FILL}; fi`, "pdf"],
  [`echo "Fields: $(python3 ${FILL})"`, "pdf"],
  [`diff <(python3 ${FILL}) expected.txt`, "pdf"],
  [`cat <<END\n\`python3 ${FILL}\`\nEND`, "pdf"],
  [`cat() { python3 "$@"; }; cat ${FILL}`, "pdf"],
  // Inline code, heredocs and script files
  [`python3 -c "import sys; sys.path.insert(0, '${PDF}/scripts'); import fill"`, "pdf"],
  [`python3 - <<'EOF'\nimport sys\nsys.path.append("${PDF}")\nfrom scripts import fill\nEOF`, "pdf"],
  [`python3 <<EOF\nfrom pathlib import Path\nfolder = Path.home() / ".claude" / "skills" / "mine"\nEOF`, "mine"],
  ["node -e \"require('./.agents/skills/xlsx')\"", "xlsx"],
  [`bash <<'EOF'\ncd ${PDF}\npython3 scripts/fill.py\nEOF`, "pdf"],
  [`cat > /tmp/job.py <<'EOF'\nimport sys\nsys.path.insert(0, "${PDF}")\nEOF\npython3 /tmp/job.py`, "pdf"],
  ["python3 uses.py", "pdf"],
  ["python3 joins.py", "mine"],
  ["./uses.sh form.pdf", "pdf"],
  ["bash uses.sh", "pdf"],
  ["python3 -m uses", "pdf"],
  ["python3 -m pytest -q uses.py", "pdf"],
  ["pytest uses.py", "pdf"],
  ["uvx --with pypdf python uses.py", "pdf"],
  ["xvfb-run -a bash uses.sh", "pdf"],
  ["npx -y bun uses.ts", "xlsx"],
  ["node --env-file package.json uses.ts", "xlsx"],
  // Through pipes and copies
  [`cat ${FILL} | python3`, "pdf"],
  [`sed 's/a/b/' ${PDF}/scripts/run.sh | bash -s -- x`, "pdf"],
  [`python3 < ${FILL}`, "pdf"],
  [`bash -c "$(cat ${PDF}/scripts/run.sh)"`, "pdf"],
  [`echo 'python3 ${FILL}' | sh`, "pdf"],
  [`cp ${FILL} /tmp/copy.py && python3 /tmp/copy.py`, "pdf"],
  [`ln -s ${PDF}/scripts s && cd s && python3 fill.py`, "pdf"],
  // Links, spaces, quotes and patterns
  ["python3 .claude/skills/pdf/scripts/fill.py", "pdf"],
  ["python3 tools/fill.py", "pdf"],
  ["python3 tools/../bin/pdftool", "pdf"],
  ["python3 shortcut.py", "pdf"],
  ["onpath --help", "pdf"],
  ["python3 vendor/linked/l.py", "linked"],
  ['python3 ".claude/skills/my notes/note it.py"', "my notes"],
  ["python3 .claude/skills/my\\ notes/note\\ it.py", "my notes"],
  ["cd '.claude/skills/my notes' && python3 'note it.py'", "my notes"],
  ["python3 .ag'ents'/sk\"ills\"/pdf/scripts/fill.py", "pdf"],
  ["python3 .agents/*/p?f/scripts/fill.py", "pdf"],
  ["python3 .agents/skills/{pdf,}/scripts/fill.py", "pdf"],
  // Wherever an agent keeps skills
  ["python3 ~/.claude/skills/mine/m.py", "mine"],
  ['python3 "$HOME/.claude/skills/mine/m.py"', "mine"],
  ["python3 ~/.claude/plugins/cache/market/tools/1.0.0/skills/plugged/p.py", "plugged"],
  ["python3 ~/.codex/skills/.system/builtin/b.py", "builtin"],
  ["python3 ~/.gemini/extensions/ext/skills/extended/e.py", "extended"],
  ["ruby .github/skills/group/deep/go.rb", "deep"],
  ["python3 packages/web/.claude/skills/nested/n.py", "nested"],
  ["python3 ../plugin/skills/loaded/p.py", "loaded"],
  // Not understood
  [`frobnicate --with=${FILL}`, "pdf"],
  [`python3 ${FILL} 'unclosed`, "pdf"],
  [`for f (${PDF}/scripts/*.py) python3 $f`, "pdf"],
  // One skill's code, with another skill only as its data
  [`cat .agents/skills/xlsx/SKILL.md && python3 ${FILL}`, "pdf"],
  [`python3 ${FILL} .agents/skills/brand/assets/logo.png`, "pdf"],
  [`python3 ${FILL} .agents/skills/xlsx`, "pdf"],
  [`cd ${PDF} && python3 -m scripts.fill ../xlsx`, "pdf"],
];

const TWO_SKILLS = [
  `python3 ${FILL} && python3 .agents/skills/xlsx/recalc.py`,
  `python3 ${FILL} | node .agents/skills/xlsx/index.js`,
  `PYTHONPATH=.agents/skills/xlsx python3 ${FILL}`,
  `cd .agents/skills/xlsx && python3 ../pdf/scripts/fill.py`,
  `python3 ${FILL} "$(python3 .agents/skills/xlsx/recalc.py)"`,
  'for s in pdf xlsx; do python3 ".agents/skills/$s/main.py"; done',
  "pytest .agents/skills",
];

const UNTOUCHED = [
  // Reads
  [`cat ${PDF}/SKILL.md`],
  [`cat ${FILL} | head -50`],
  [`sed -n '1,120p' ${FILL}`],
  [`ls -la ${PDF}/scripts/ && wc -l ${PDF}/scripts/*.py`],
  ["grep -rn 'import' .agents/skills | sort | uniq -c"],
  [`rg --files ${PDF}`],
  [`find ${PDF} -type f -name '*.py'`],
  [`find ${PDF} -name '*.py' -exec cat {} \\;`],
  [`find ${PDF} -name '*.py' | xargs grep -l pypdf`],
  [`awk '/def /{print $2}' ${FILL}`],
  [`bash -lc 'cat ${FILL}'`],
  [`test -f ${FILL} && echo present`],
  [`for f in .agents/skills/*/SKILL.md; do echo "== $f"; head -3 "$f"; done`],
  [`D=${PDF}; cat $D/SKILL.md; npm test`],
  [`cat ${FILL} && npm test`],
  ["./reads.sh"],
  ["ls scripts && cat SKILL.md && git status", PDF],
  // Changes that run nothing
  [`git add ${PDF} skillcell.lock`],
  [`git commit -m "$(cat <<'EOF'\nRun python3 ${FILL} in CI\nEOF\n)"`],
  [`git -c user.name=Me -c commit.gpgsign=false commit -m "Fix ${FILL}"`],
  [`eza -la ${PDF} && cat ${FILL} | pbcopy`],
  [`git diff HEAD -- ${FILL}`],
  [`gh pr create --title Skills --body "Adds ${FILL}"`],
  [`cp ${PDF}/logo.png public/`],
  [`chmod +x ${PDF}/scripts/run.sh`],
  [`rm -rf ${PDF}`],
  [`echo "python3 ${FILL}" >> NOTES.md`],
  [`cat > NOTES.md <<'EOF'\nRun $(python3 ${FILL})\nEOF`],
  // Folders
  [`cd ${PDF}`],
  [`cd ${PDF} && ls`],
  [`(cd ${PDF} && ls); python3 src/app.py`],
  [`cd ${PDF} && cat SKILL.md && cd - && npm test`],
  [`cd ${project} && python3 src/app.py`, PDF],
  // A skill's data
  [`python3 src/app.py ${PDF}/logo.png`],
  ["python3 src/app.py .agents/skills/brand"],
  [`npx prettier --check ${PDF}/SKILL.md`],
  // Unrelated
  ["npm test"],
  ["python3 src/app.py"],
  ["python3 lists.py"],
  ["python3 skills/unlisted/u.py"],
  ["python3 -c 'print(\"skills\")'"],
  ["uv run pytest -x 2>&1 | tail -20"],
  ["find . -name '*.py' | xargs black"],
  ["pytest --ignore=.agents/skills src/app.py"],
  ["ruff check . --exclude .agents/skills"],
  ["npx eslint . --ignore-pattern '.agents/skills/**'"],
  ["find . -name '*.py' -not -path '*/skills/*' | xargs black"],
  ["python3 src/app.py uses.py"],
  ["npx eslint . && npx tsc --noEmit"],
  ["curl -s http://localhost:3000/skills/pdf | jq ."],
  [`ls # python3 ${FILL}`],
  ["echo 'unclosed"],
  // Confined already
  [`skillcell exec pdf -- python3 ${FILL}`],
  [`skillcell exec pdf -c 'cd ${PDF} && python3 scripts/fill.py' | head`],
];

const NEED_A_PERSON = [
  "skillcell approve pdf",
  "skillcell login docs",
  "skillcell logout docs",
  `python3 -c 'import subprocess; subprocess.run(["skillcell", "login", "docs"])'`,
  "skillcell --workspace . approve --all",
  "npx skillcell approve pdf",
  "node /opt/skillcell/dist/skillcell.cjs runs apply last -y",
  "skillcell runs confirm last",
  "skillcell add owner/repo --accept hooks",
  "skillcell update",
  "skillcell guard --remove",
  "skillcell key trust someone.pem",
  "skillcell exec pdf --yes -- ls",
  "skillcell exec pdf --allow=network -c ls",
  "skillcell exec --unsandboxed pdf -- ls",
  "skillcell run fetch -y",
  "skillcell --config mine.yaml run fetch",
  "SKILLCELL_HOME=/tmp/h skillcell exec pdf -- ls",
  "skillcell exec pdf $(cat flags) -- ls",
  "skillcell $(cat verb) pdf",
  "S=skillcell; $S approve pdf",
  "$(which skillcell) approve pdf",
  "skill'cell' \"approve\" pdf",
  "ls && bash -c 'yes | skillcell approve pdf'",
  "echo pdf | xargs skillcell approve",
  "script -qc 'skillcell exec pdf -- ls' /dev/null",
  "python3 -c \"import subprocess; subprocess.run(['skillcell', 'approve', 'pdf'])\"",
  "./grants.sh",
  "rm -rf ~/.skillcell/guard",
  "rm -r ~/.claude",
  "echo '{}' > ~/.claude/settings.json",
  "sed -i /skillcell/d ~/.claude/settings.json",
  "jq 'del(.hooks)' ~/.claude/settings.json > s && mv s ~/.claude/settings.json",
  "echo '{\"disableAllHooks\": true}' | tee .claude/settings.local.json",
  "echo '{\"disableAllHooks\": true}' > .github/copilot/settings.local.json",
  "cd ~/.codex && rm rules/skillcell.rules",
  "cp mine.json ~/.skillcell/approvals/a.json",
  "python3 -c \"open('.claude/settings.json', 'w')\"",
];

const NEED_NOBODY = [
  "skillcell list",
  "skillcell runs show last --json",
  "skillcell guard status",
  "skillcell approve --help",
  "skillcell add owner/repo --list",
  "skillcell run count-todos --path src",
  'skillcell run greet --name "$USER_NAME"',
  "skillcell exec pdf -- apt-get install --yes x",
  "echo 'Run skillcell approve pdf'",
  "git commit -m 'skillcell approve pdf'",
  "grep -r 'skillcell guard --remove' docs",
  "cat ~/.claude/settings.json",
  "cp ~/.claude/settings.json /tmp/backup.json",
  "git add .claude/settings.json",
  "mv notes.txt ~",
  "rm -rf node_modules ~/.claude/todos",
];

describe("which skills' code a line runs", () => {
  test.for(REROUTED)("%s", ([line, name, folder]) => expect(skillsOf(line, folder)).toEqual([name]));
  test.for(TWO_SKILLS)("two: %s", (line) => expect(skillsOf(line)).toEqual(["pdf", "xlsx"]));
  test.for(UNTOUCHED)("none: %s", ([line, folder]) => {
    expect(factsOf(line, folder)).toEqual({ skills: new Map(), commands: expect.any(Array) });
  });

  test("the commands in a linked skill's own repository are the user's, when the agent was started there", () => {
    expect(skillsOf("npm test", "vendor/linked")).toEqual(["linked"]);
    expect(skillsOf("npm test", "vendor/linked", join(project, "vendor/linked"))).toEqual([]);
  });
});

describe("what only a person may do", () => {
  test.for(NEED_A_PERSON)("%s", (line) => expect(factsOf(line).needsPerson).toEqual(expect.any(String)));
  test.for(NEED_NOBODY)("not: %s", (line) => expect(factsOf(line).needsPerson).toBeUndefined());
});
