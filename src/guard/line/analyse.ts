import { homedir } from "node:os";
import { resolve } from "node:path";
import {
  type Assignment,
  type Command,
  forEachChild,
  type ParsedScript,
  parse,
  type Redirection,
  type SyntaxNode,
} from "unbash";
import { statOf } from "../../disk/paths.js";
import type { ShellCall } from "../agents/adapter.js";
import { WRAPPER_NAME } from "../places.js";
import { CommandJudge, copyOf, type Flow, type LineFacts, merged, NOTHING, type Surroundings } from "./commands.js";
import { pathsOf, UNKNOWN } from "./paths.js";
import { type Expansion, expandWord, type ShellState, valuesOf, valuesOfParts } from "./words.js";

/*
 * Walks a shell line in the order that it would run. It follows the working folder, the variables and the pipes, and gives each
 * simple command to `commands.ts`. Where the line may take several ways, it follows all of them.
 */

/** One command of bare words, such as `git status`. It needs no parser, which the hook then does not load. */
const BARE = /^[\w./-]+(?: +[\w@%+=:,./-]+)*$/;
const KEYWORD = /^(?:time|coproc|if|then|else|elif|fi|for|while|until|do|done|case|esac|select|function)\b/;
const DECLARES = /^(?:export|declare|typeset|local|readonly)$/;
const MAX_NESTING = 12;

export function analyseLine({ command, cwd }: ShellCall, surroundings: Surroundings): LineFacts {
  const walker = new Walker(surroundings);
  walker.source(command, { cwds: [resolve(cwd)], variables: new Map(), exported: new Set() }, NOTHING);
  const { facts } = walker.judge;
  // An agent may let a whole line out of its sandbox for one call of the wrapper, wherever its own parser finds that.
  if (new RegExp(`${WRAPPER_NAME}\\s+(?:run|ask)\\s`).test(command.replace(/["'\\]/g, ""))) facts.callsWrapper = true;
  return facts;
}

/** Adds to `state` what another way through the line would leave. */
function widen(state: ShellState, other: ShellState): void {
  state.cwds = [...new Set([...state.cwds, ...other.cwds])];
  for (const [name, values] of other.variables)
    state.variables.set(name, [...new Set([...(state.variables.get(name) ?? []), ...values])]);
  for (const name of other.exported) state.exported.add(name);
}

class Walker {
  readonly judge: CommandJudge;
  readonly #env: NodeJS.ProcessEnv;
  #nesting = 0;

  constructor(surroundings: Surroundings) {
    this.#env = surroundings.env;
    this.judge = new CommandJudge(surroundings, (text, state, input) => this.source(text, state, input));
  }

  source(text: string, state: ShellState, input: Flow): Flow {
    if (text === "") return NOTHING;
    if (BARE.test(text) && !KEYWORD.test(text)) return this.#simple(text.split(/ +/), state, input);
    if (this.#nesting >= MAX_NESTING) return this.#giveUp(text, state);
    this.#nesting++;
    // The shell that runs this text will see a value in place of each unknown part.
    const source = text.replaceAll(UNKNOWN, `\${__unknown}`);
    const script = parse(source);
    if (script.errors?.length) this.#giveUp(text, state);
    const output = this.#walk(script, state, input);
    this.#nesting--;
    return output;
  }

  /** What cannot be understood counts as running every skill that it names. */
  #giveUp(text: string, state: ShellState): Flow {
    this.judge.runText(text, state);
    this.judge.runIn(state);
    this.judge.facts.commands.push(...text.split(/[;&|\n]+/).map((part) => part.trim()));
    return NOTHING;
  }

  #children(node: SyntaxNode, state: ShellState, input: Flow): Flow {
    const outputs: Flow[] = [];
    forEachChild(node, (child) => void outputs.push(this.#walk(child, state, input)));
    return merged(outputs);
  }

  #walk(node: SyntaxNode, state: ShellState, input: Flow): Flow {
    switch (node.type) {
      case "Command":
        return this.#command(node, state, input);
      case "Word":
        expandWord(node, this.#expansion(state));
        return NOTHING;
      case "Statement":
        return this.#walk(node.command, node.background ? copyOf(state) : state, input);
      case "Subshell":
        return this.#walk(node.body, copyOf(state), input);
      case "Pipeline":
        return node.commands.reduce(
          (flow, each) => this.#walk(each, node.commands.length > 1 ? copyOf(state) : state, flow),
          input,
        );
      case "Redirected":
        return this.#redirected(node.redirects, state, input, (flow) => this.#walk(node.command, state, flow));
      case "AndOr": {
        // The list may stop after any of its commands, and `||` goes on from any of those points.
        const stops: ShellState[] = [];
        const outputs = node.commands.map((each, at) => {
          if (node.operators[at - 1] === "||") for (const stop of stops) widen(state, stop);
          const output = this.#walk(each, state, input);
          stops.push(copyOf(state));
          return output;
        });
        for (const stop of stops) widen(state, stop);
        return merged(outputs);
      }
      case "For":
      case "Select": {
        const items = node.wordlist?.flatMap((word) => expandWord(word, this.#expansion(state)));
        this.judge.assign(node.name.value, items?.length ? items : valuesOf("@", this.#expansion(state)), state);
        return this.#maybe(state, (inner) => this.#walk(node.body, inner, input), 2);
      }
      case "While":
      case "ArithmeticFor":
        return this.#maybe(state, (inner) => this.#children(node, inner, input), 2);
      case "Function":
        this.judge.functions.add(node.name.value);
        return this.#maybe(state, (inner) => this.#walk(node.body, inner, input));
      case "If":
      case "Elif":
      case "Case": {
        const outputs: Flow[] = [];
        forEachChild(
          node,
          (child) => void outputs.push(this.#maybe(state, (inner) => this.#walk(child, inner, input))),
        );
        return merged(outputs);
      }
      default:
        return this.#children(node, state, input);
    }
  }

  /** Walks a part that may not run. A loop is walked twice if its first round changes the folder that the next starts in. */
  #maybe(state: ShellState, walk: (inner: ShellState) => Flow, rounds = 1): Flow {
    const [inner, before] = [copyOf(state), state.cwds.length];
    const output = walk(inner);
    widen(state, inner);
    return rounds > 1 && state.cwds.length > before && before < 16 ? this.#maybe(state, walk) : output;
  }

  #expansion(state: ShellState): Expansion {
    return {
      state,
      env: this.#env,
      substitute: (script) => this.#substitute(script, state),
      visit: (part) => void this.#children(part, state, NOTHING),
    };
  }

  #substitute(script: ParsedScript | undefined, state: ShellState): string[] {
    if (!script) return [UNKNOWN];
    const output = this.#walk(script, copyOf(state), NOTHING);
    const known = [...this.judge.skillPaths(output), ...output.texts];
    return known.length > 0 ? known : [UNKNOWN];
  }

  #redirected(redirects: readonly Redirection[], state: ShellState, piped: Flow, run: (input: Flow) => Flow): Flow {
    const expansion = this.#expansion(state);
    const inputs = [piped];
    const targets: string[] = [];
    for (const redirect of redirects) {
      if (redirect.type === "HereDoc") {
        const { parts, text } = redirect.body;
        inputs.push({ paths: [], texts: parts ? valuesOfParts(parts, expansion, false) : [text] });
        continue;
      }
      const words = redirect.target ? expandWord(redirect.target, expansion, false) : [];
      if (redirect.operator.endsWith("&") && /^[\d-]+$/.test(words.join(""))) continue;
      const paths = words.flatMap((word) => pathsOf(word, state.cwds));
      if (redirect.operator.includes(">")) targets.push(...paths);
      if (redirect.operator.includes("<")) inputs.push({ paths, texts: redirect.type === "HereString" ? words : [] });
    }
    const output = run(merged(inputs));
    for (const path of targets) this.judge.write(path, output);
    return output;
  }

  #assign({ name, value, append }: Assignment, state: ShellState): void {
    const expansion = this.#expansion(state);
    const values = (value.type === "Word" ? [value] : value.elements).flatMap((word) =>
      expandWord(word, expansion, false),
    );
    const before = append ? valuesOf(name, expansion) : [""];
    const joined =
      value.type === "Word"
        ? before.flatMap((start) => values.map((each) => start + each))
        : [...(append ? before : []), ...values];
    this.judge.assign(name, joined, state);
  }

  #command(node: Command, outer: ShellState, piped: Flow): Flow {
    const assignments = node.prefix.filter((each) => each.type === "Assignment");
    const state = node.name && assignments.length > 0 ? copyOf(outer) : outer;
    for (const assignment of assignments) {
      this.#assign(assignment, state);
      if (node.name) state.exported.add(assignment.name);
    }
    const expansion = this.#expansion(outer);
    const names = node.name ? expandWord(node.name, expansion) : [];
    const args = node.args.flatMap((arg) => {
      if (arg.type === "Word") return expandWord(arg, expansion);
      this.#assign(arg, outer);
      return arg.name;
    });
    return this.#redirected(node.redirects, outer, piped, (input) => {
      // A variable in the program's place holds either several words or one of several programs.
      for (const other of names.slice(1))
        if (other.includes("/") || !node.name?.text.startsWith("$"))
          this.#simple([other, ...args], copyOf(state), input);
      const isChoice = names.length > 1 && valuesOf(node.name?.text.replace(/\W/g, "") ?? "", expansion).length > 1;
      return this.#simple(
        [...(isChoice ? [UNKNOWN] : []), ...names, ...args],
        names[0] === "read" ? outer : state,
        input,
      );
    });
  }

  /** Follows the builtins that change the shell itself, and has every other command judged. */
  #simple(words: string[], state: ShellState, input: Flow): Flow {
    const [name = "", ...args] = words;
    const operands = args.filter((arg) => !/^-./.test(arg));
    if (/^(?:builtin|command)$/.test(name) && args[0] === "cd") return this.#simple(args, state, input);
    if (name === "pwd") return { paths: [], texts: state.cwds };
    if (DECLARES.test(name)) {
      const isExport = name === "export" || args.some((arg) => /^-\w*x/.test(arg));
      for (const [, variable = "", value] of operands.map((arg) => /^(\w+)(?:=(.*))?$/s.exec(arg) ?? [])) {
        if (value !== undefined) this.judge.assign(variable, [value], state);
        if (isExport) state.exported.add(variable);
      }
    } else if (/^(?:read|mapfile|readarray)$/.test(name)) {
      for (const variable of operands)
        this.judge.assign(variable, [UNKNOWN, ...this.judge.skillPaths(input), ...input.texts], state);
    } else if (/^(?:cd|pushd|popd)$/.test(name)) {
      this.judge.facts.commands.push(words.join(" "));
      this.#changeFolder(name === "popd" ? ["-"] : operands, state);
    } else return this.judge.judge(words, state, input);
    return NOTHING;
  }

  #changeFolder(targets: string[], state: ShellState): void {
    const before = state.cwds;
    const named = (targets.length > 0 ? targets : [homedir()]).flatMap((target) =>
      target === "-" ? (state.variables.get("OLDPWD") ?? []) : this.judge.foldersNamed(target, state),
    );
    const folders = [...new Set(named.map((folder) => resolve(folder)))];
    // After a `cd` that may fail, or that may lead anywhere, the shell may still be where it was.
    const isSure = folders.length > 0 && folders.every((folder) => statOf(folder)?.isDirectory());
    state.cwds = isSure ? folders : [...new Set([...folders, ...before])];
    state.variables.set("OLDPWD", before);
  }
}
