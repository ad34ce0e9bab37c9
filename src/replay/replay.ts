import { sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { SkillcellError } from "../contract/errors.js";
import { replayableFailure } from "../contract/failed-call.js";
import type { Result } from "../contract/result.js";
import { shellWord } from "../contract/shell-word.js";
import { SESSION_CALL } from "../effects/mode.js";
import { HIDDEN } from "../history/credential-patterns.js";
import { CredentialRedactor, lacksCredentials } from "../history/credentials.js";
import { decodeJournal } from "../history/journal.js";
import { Privacy } from "../history/privacy.js";
import { getRun, getRunWithInput, type RunTree, storedJournal } from "../history/queries.js";
import { restore } from "../history/redactor.js";
import type { CallOptions, Host } from "../runtime/index.js";
import { runSkill } from "../runtime/index.js";
import { uploadsFolder } from "../transfer/folders.js";
import { answeringFirstWasi, isFromFirstWasi } from "./first-wasi.js";
import { type Divergence, Player } from "./player.js";
import { recordedCode, todaysCode } from "./recorded-code.js";

/*
 * A replay runs a recorded call again. `recorded-code.ts` finds the code, and `Player` answers its requests from the
 * journal, so nothing outside is touched. The result is then compared with the record. A run with no journal can only
 * be run again for real, which needs a confirmation.
 */

interface ReplayOptions extends CallOptions {
  /** Runs today's code against the journal. */
  current?: boolean;
  /** Asks whether to run anew a call that has no journal. Without this, such a replay is `confirmation_required`. */
  confirmRerun?(run: RunTree): boolean | Promise<boolean>;
}

export type Replayed = Result & {
  replay: {
    of: string;
    /** A `rerun` is a new call with the same input, and its effects are real. */
    mode: "journal" | "rerun";
    same: boolean;
    divergence?: Divergence;
    /** What may explain a difference. */
    notes: string[];
  };
};

function outcomeOf({ error, outputHash, output }: Pick<RunTree, "error" | "outputHash" | "output">): {
  key: string;
  words: string;
} {
  if (!error)
    return {
      key: `${outputHash}`,
      words: output === undefined ? "success" : `output ${JSON.stringify(output).slice(0, 300)}`,
    };
  const words = `${error.code}: ${error.message}`;
  return { key: JSON.stringify([words, error.details.type]), words };
}

function compare(host: Host, run: RunTree, result: Result): Divergence | undefined {
  const { outputHash } = result.ok ? getRun(host.history.settled(), result.run.id) : { outputHash: undefined };
  const output = result.ok ? new Privacy(host.history.redactor, undefined).hide(result.output) : undefined;
  // The recorded hash is of an output with its credentials, where a replay has only their marks.
  if (result.ok && !run.error && lacksCredentials(run.output) && isDeepStrictEqual(output, run.output))
    return undefined;
  const [recorded, replayed] = [
    outcomeOf(getRun(host.database, run.id)),
    outcomeOf({ error: result.ok ? undefined : result.error, outputHash, output }),
  ];
  return recorded.key === replayed.key
    ? undefined
    : { at: "result", recorded: recorded.words, replayed: replayed.words };
}

function cannotRestore(what: string): SkillcellError {
  return new SkillcellError("requirement_missing", `A replay of this run needs ${what}, which records never hold.`, {
    hint: "Run the skill anew. `runs show --as-test` gives a test case, in which you can put a made-up value.",
  });
}

async function fromJournal(host: Host, run: RunTree, stored: string, options: ReplayOptions): Promise<Replayed> {
  const journal = decodeJournal(stored);
  const { variables, readings, startedAt, wasWarm } = journal;
  const secret = journal.exchanges.find(({ isSecret }) => isSecret);
  if (secret) throw cannotRestore(`the content of the secret file \`${secret.args.path}\``);
  const marks = Object.fromEntries(variables.map((name) => [name, `<hidden:${name}>`]));
  const env = restore(marks, variables);
  const filled = <Value>(value: Value) => restore(value, variables, run.hidden ?? []);
  const input = filled(run.input);
  const exchanges = journal.exchanges.map((each) => ({ ...each, ...filled({ value: each.value, error: each.error }) }));
  const code = await (options.current ? todaysCode(host, run) : recordedCode(host, run));
  const { redactor } = host.history;
  const player = new Player(
    exchanges,
    journal.hidesCredentials ? new Privacy(redactor, undefined).hide : (value) => redactor.value(value),
  );
  const isChanged = code.verified !== undefined && code.verified.identity !== run.identity;
  // Changed code may set other timers, such as a shorter deadline, so those fire when they are due.
  const playback = { readings: isChanged ? { ...readings, timer: undefined } : readings, startedAt, wasWarm };
  const simulation = {
    answer: isFromFirstWasi(run.kind, exchanges) ? answeringFirstWasi(player) : player.answer,
    workspace: run.workspace,
    env,
    run: journal.run,
    playback,
    wasInSession: exchanges.some(({ operation }) => operation === SESSION_CALL),
    timeZone: journal.timeZone,
    limits: options.current ? undefined : journal.limits,
  };
  const allow = run.grant?.permissions.filter((each) => /^(?:env|secret|fs-read|fs-write):/.test(each));
  const result = await runSkill(host, code.reference, input, {
    ...options,
    allow,
    cwd: run.cwd,
    door: "replay",
    simulation,
  }).finally(() => "remove" in code && code.remove?.());
  const divergence = new CredentialRedactor().hide(player.end()) ?? compare(host, run, result);
  const notes = [
    lacksCredentials([input, exchanges]) &&
      `Records hold no credentials, so this replay had \`${HIDDEN}\` in place of each.`,
    !code.verified && "The skill has changed since, so the files that were kept with the run were used.",
    divergence && isChanged && "The skill, or a package that it takes from the project, has changed since.",
    divergence &&
      wasWarm &&
      "The recorded call ran in a cell that had served earlier calls. Module state that they left is not in the journal.",
    divergence && variables.length > 0 && `It was given today's values of ${variables.join(", ")}.`,
  ];
  return {
    ...result,
    replay: {
      of: run.id,
      mode: "journal",
      same: !divergence,
      divergence,
      notes: notes.filter((note) => typeof note === "string"),
    },
  };
}

async function rerun(host: Host, run: RunTree, options: ReplayOptions): Promise<Replayed> {
  if (run.workspace !== host.workspace) {
    throw new SkillcellError(
      "usage",
      "This run has no journal, so it can only be run anew, in the workspace that it had.",
      {
        hint: `Add \`--workspace ${shellWord(run.workspace)}\`.`,
      },
    );
  }
  if (lacksCredentials(run.input)) throw cannotRestore("a credential in its input");
  if (JSON.stringify(run.input ?? null).includes(JSON.stringify(uploadsFolder(host.home) + sep).slice(1, -1)))
    throw new SkillcellError(
      "requirement_missing",
      "A replay of this run needs its uploads, which a record does not hold.",
      {
        hint: "Make the call again, with the files.",
      },
    );
  const input = restore(run.input, [], run.hidden ?? []);
  const { reference } = await todaysCode(host, run);
  if (!(await options.confirmRerun?.(run))) {
    const failed = replayableFailure(run);
    const instead = failed
      ? ` To replay just the failure of \`${failed.skill}\`, with no effect: \`skillcell runs replay ${failed.id}\`.`
      : "";
    throw new SkillcellError(
      "confirmation_required",
      `This run has no journal, so its replay is a new run of \`${run.skill}\`, with real effects.`,
      {
        hint: `Add \`--yes\` to run it again with the same input.${instead}`,
      },
    );
  }
  const result = await runSkill(host, reference, input, {
    ...options,
    dryRun: run.dryRun,
    cwd: run.cwd ?? run.workspace,
  });
  const divergence = compare(host, run, result);
  return {
    ...result,
    replay: { of: run.id, mode: "rerun", same: !divergence, divergence, notes: run.note ? [run.note] : [] },
  };
}

export async function replay(host: Host, id: string, options: ReplayOptions): Promise<Replayed> {
  const database = host.history.settled();
  const run = getRunWithInput(database, id, "as stored");
  const journal = storedJournal(database, run.id);
  return journal === undefined ? rerun(host, run, options) : fromJournal(host, run, journal, options);
}
