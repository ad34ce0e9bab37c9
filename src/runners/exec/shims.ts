import { shellWord } from "../../contract/shell-word.js";

/*
 * Shims are shell scripts that come first on a jail's `PATH`. They replace `python3`, `uv`, `npx` and the like, and
 * start the real program with the packages that were installed beforehand. A command that a shim cannot handle goes to
 * the user's own program of that name, which then needs a network grant.
 */

/** Shim scripts by command name. */
export type Shims = Map<string, string>;

export const quote = (words: string[]): string => words.map(shellWord).join(" ");

export function commandShim(words: string[]): string {
  return `exec ${quote(words)} "$@"`;
}

/** Defines `real`, which hands the line to the next program of this name on the `PATH`. */
const REAL = `
real() {
  name=$1; shift; set -f; IFS=:
  for folder in $PATH; do
    if [ -x "$folder/$name" ] && [ ! -e "$folder/.skillcell-shims" ]; then exec "$folder/$name" "$@"; fi
  done
  echo "skillcell: $name is not installed, and this line needs more than the skill declares." >&2
  exit 127
}`;

/** One Python set as the shims see it. */
export interface PythonChoice {
  interpreter: string;
  importPaths: string[];
  /** The skill's scripts and folders that it serves, as absolute paths. */
  paths: string[];
  /** The values of `--with` that it meets, in lower case and with no spaces. */
  names: string[];
  /** Why it could not be installed. */
  failure?: string;
}

/** Defines `use_path` and `use_name`, which set `python` and `packages` from the set that serves their argument. */
function chooser(usual: Pick<PythonChoice, "interpreter" | "importPaths">, choices: PythonChoice[]): string {
  const use = ({ interpreter, importPaths, failure }: PythonChoice) =>
    failure === undefined
      ? `python=${shellWord(interpreter)}; packages=${shellWord(importPaths.join(":"))}; return`
      : `echo ${shellWord(`skillcell: ${failure}`)} >&2; exit 125`;
  const byPath = choices
    .filter(({ paths }) => paths.length > 0)
    .map(
      (choice) =>
        `if ${choice.paths.map((path) => `[ "$1" -ef ${shellWord(path)} ]`).join(" || ")}; then ${use(choice)}; fi`,
    );
  const byName = choices
    .filter(({ names }) => names.length > 0)
    .map((choice) => `case $1 in ${choice.names.map(shellWord).join(" | ")}) ${use(choice)};; esac`);
  return `
python=\${SKILLCELL_PYTHON:-${shellWord(usual.interpreter)}}; packages=${shellWord(usual.importPaths.join(":"))}
[ -z "$SKILLCELL_PYTHON" ] || packages=
use_path() {
  ${[...byPath, "return 1"].join("\n  ")}
}
use_name() {
  ${[...byName, "return 1"].join("\n  ")}
}
start() {
  [ -z "$packages" ] || export PYTHONPATH="$packages\${PYTHONPATH:+:$PYTHONPATH}"
  exec "$@"
}`;
}

const PYTHON = `
for word; do
  case $word in -c | -m | -) break ;; esac
  if [ -f "$word" ]; then use_path "$word"; break; fi
done
start "$python" "$@"`;

/** `uv run`, with the options of https://docs.astral.sh/uv/reference/cli/#uv-run that skills use. */
const UV = `
is_within_skill() {
  case $(cd "$1" 2>/dev/null && pwd -P)/ in "$skill"/*) return 0 ;; esac
  return 1
}
use_with() {
  set -f
  for name in $(printf %s "$1" | tr -d ' ' | tr A-Z_ a-z- | sed '/\\[/!s/,\\([a-z]\\)/ \\1/g'); do
    if use_name "$name"; then added=$added\${packages:+$packages:}
    elif ! "$python" -c 'import sys, importlib.metadata as m; m.version(sys.argv[1])' "$name" 2>/dev/null; then return 1
    fi
  done
}
is_users_project() {
  folder=$(cd "$1" 2>/dev/null && pwd -P)
  while [ -n "$folder" ] && [ ! -f "$folder/pyproject.toml" ]; do folder=\${folder%/*}; done
  [ -n "$folder" ] && ! is_within_skill "$folder"
}
serve() {
  verb= project=. own= isolated= mode= added=
  while [ $# -gt 0 ]; do
    word=$1 value=$2 taken=2
    case $word in --*=*) value=\${word#*=} word=\${word%%=*} taken=1 ;; esac
    case $word in
      --with | -w | --from) use_with "$value" || return; own=1 ;;
      --with-requirements) use_path "$(dirname "$value")" || return; added=$added\${packages:+$packages:} own=1 ;;
      --project) project=$value ;;
      --directory) cd "$value" || exit 2 ;;
      --python | -p) "$python" -c 'import sys; sys.exit(not (sys.version.split()[0] + ".").startswith(sys.argv[1].replace("python", "") + "."))' "$value" || return ;;
      --no-project | --isolated | --active) isolated=1 taken=1 ;;
      --script | -s) mode=script taken=1 ;;
      --module | -m) mode=module taken=1 ;;
      --quiet | -q | --no-config | --frozen | --locked | --offline | --no-sync | --no-dev | --no-cache | --no-progress | --) taken=1 ;;
      -) break ;;
      -*) return ;;
      *) [ -z "$verb" ] || break; verb=$word taken=1 ;;
    esac
    [ $# -ge $taken ] || return
    shift $taken
  done
  if is_within_skill "$project"; then use_path "$project"; isolated=1; fi
  case $verb in
    sync) is_within_skill "$project" && exit 0; return ;;
    tool) [ -n "$own" ] || use_with "$1" || command -v "$1" >/dev/null || return; isolated=1 ;;
    run) [ $# -gt 0 ] || return ;;
    *) return ;;
  esac
  case $mode:$1 in script:* | :*.py | :-) mode=script script=$1 ;; :python | :python3) script=$2 ;; *) script= ;; esac
  if [ -f "$script" ] && is_within_skill "$(dirname "$script")"; then
    use_path "$script"
  elif [ -z "$isolated$own" ] && is_users_project "$project"; then
    return
  elif [ -f "$script" ] && grep -q '^# /// script' "$script" && [ -n "$has_uv" ]; then
    return
  fi
  packages=$added$packages
  packages=\${packages%:}
  export SKILLCELL_PYTHON="$python"
  case $mode:$1 in
    script:*) start "$python" "$@" ;;
    module:*) start "$python" -m "$@" ;;
    :python | :python3) shift; start "$python" "$@" ;;
    *) start "$@" ;;
  esac
}
origin=$PWD`;

export interface PythonShims {
  /** For a line that names none of the skill's scripts. */
  usual: Pick<PythonChoice, "interpreter" | "importPaths">;
  choices: PythonChoice[];
  /** The names under which the interpreter is started. Empty where the user's own needs no change. */
  interpreterNames: string[];
  skill: string;
  hasUv: boolean;
}

export function pythonShims({ usual, choices, interpreterNames, skill, hasUv }: PythonShims): Shims {
  const head = chooser(usual, choices);
  const uv = `${head}${REAL}\nskill=${shellWord(skill)} has_uv=${hasUv ? 1 : ""}${UV}\n`;
  return new Map([
    ...interpreterNames.map((name): [string, string] => [name, head + PYTHON]),
    ["uv", `${uv}[ "$1" = tool ] || serve "$@"\ncd "$origin"; real uv "$@"`],
    ["uvx", `${uv}serve tool "$@"\ncd "$origin"; real uvx "$@"`],
  ]);
}

/** A command of a Python package. Under `uv run`, the set that uv chose comes first. */
export function pythonCommandShim(importPaths: string[], words: string[]): string {
  return `packages=${shellWord(importPaths.join(":"))}
if [ -n "$SKILLCELL_PYTHON" ]; then export PYTHONPATH="\${PYTHONPATH:+$PYTHONPATH:}$packages"
else export PYTHONPATH="$packages\${PYTHONPATH:+:$PYTHONPATH}"; fi
${commandShim(words)}`;
}

/**
 * `npx` and `bunx` start a command that is there already. `fetched` has the words that start each package that was installed
 * for `npx`, by `name` or `name@range`. As with the real `npx`, a project's own command of that name comes first. Any other
 * line goes on to the real program.
 */
export function packageRunnerShim(name: string, commands: string[], fetched: Map<string, string[]>): string {
  const starts = Array.from(
    fetched,
    ([spec, words]) => `${shellWord(spec)}) project_has "$1" || { shift; ${commandShim(words)}; } ;;`,
  );
  const present = commands.map((command) => `${shellWord(command)}) shift; exec "$command" "$@" ;;`);
  return `${REAL}
project_has() {
  folder=$PWD/
  while [ -n "$folder" ]; do
    folder=\${folder%/*}
    [ ! -x "$folder/node_modules/.bin/$1" ] || return 0
  done
  return 1
}
serve() {
  while :; do
    case $1 in -y | --yes | -q | --quiet | --no-install | --bun | --) shift ;; *) break ;; esac
  done
  command=\${1%@latest}
  case $command in
    ${[...present, ...starts].join("\n    ")}
  esac
}
serve "$@"
real ${name} "$@"`;
}

/** A skill's instructions often start with `npm install` in its folder. That is done already, and the folder is read-only. */
export function skipInstall(folders: string[]): string {
  const isDeclared = folders.map((folder) => `[ . -ef ${shellWord(folder)} ]`).join(" || ") || "false";
  return `case "$*" in install | i | ci | "install --"* | "ci --"*)
  names=; for word; do case $word in -*) ;; *) names="$names." ;; esac; done
  if [ "$names" = . ] && { ${isDeclared}; }; then exit 0; fi ;;
esac`;
}

export function realShim(name: string): string {
  return `${REAL}\nreal ${name} "$@"`;
}
