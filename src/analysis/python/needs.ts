import type { Guess, Needs } from "../model.js";
import { isAmbient, isPredictable, networkFor, PROGRAM_NEEDS, unseenChild } from "../programs.js";
import { argumentOf, baseOf, methodOf, nameOf, type PythonCall, startOf, textOf, type Value } from "./values.js";

const OPENS = /^(?:(?:io|codecs|gzip|bz2|lzma|tarfile)\.)?open$|^zipfile\.ZipFile$/;
const READS =
  /^(?:os\.(?:listdir|scandir|walk|stat|path\.(?:exists|is\w+|get\w+))|glob\.i?glob)$|\.(?:read_\w+|r?glob|iterdir|is_file|is_dir|exists|load_workbook|imread|PdfReader|open)$/;
const WRITES =
  /^(?:os\.(?:makedirs|mkdir|remove|unlink|rename|replace|rmdir|chmod)|shutil\.(?:copy\w*|move|rmtree|\w+_archive)|sqlite3\.connect)$|\.(?:write_text|write_bytes|mkdir|touch|unlink|save|savefig|imwrite|extractall|urlretrieve|to_(?:excel|parquet))$/;
const REQUESTS =
  /^(?:requests|httpx|aiohttp|urllib3)\b.*\.(?:get|post|put|patch|delete|head|request|stream)$|^urllib\.request\.url(?:open|retrieve)$/;
const CLIENTS =
  /^(?:http\.client\.HTTPS?Connection|socket\.create_connection|(?:openai|anthropic|boto3|googleapiclient|github|slack_sdk|yt_dlp|google\.genai)\.[\w.]+)$/;
const STARTS =
  /^(?:subprocess\.(?:run|call|check_call|check_output|Popen|get(?:status)?output)|os\.(?:system|popen|(?:exec|(?:posix_)?spawn)\w*)|asyncio\.create_subprocess_\w+|(?:pexpect|pty)\.(?:spawn|run))$/;
const READS_STDIN = /^(?:input|fileinput\.(?:input|FileInput)|(?:click|typer)\.(?:get_\w+_stream|prompt|confirm))$/;
const PRINTS =
  /^(?:print|pprint\.pprint|rich\.print|(?:click|typer)\.s?echo|sys\.stdout\.(?:buffer\.)?write)$|Console\(\)\.print$/;
/** The skill's own folder and the private `/tmp` need no grant. */
const NEEDS_NO_GRANT = /^(?:__file__$|tempfile\.|\/tmp(?:\/|$)|\/dev\/|os\.devnull$)/;

function fileNeed(call: PythonCall, name: string): string | undefined {
  const [object, method] = methodOf(call);
  const isOnPath = /^(?:open|(?:read|write)_(?:text|bytes)|r?glob|iterdir|is_\w+|exists|mkdir|touch|unlink)$/.test(
    method,
  );
  const target = isOnPath ? object : call.items[/^shutil\.(?:copy|move)/.test(name) ? 1 : 0];
  if (NEEDS_NO_GRANT.test(baseOf(target))) return undefined;
  const mode = argumentOf(call, "mode", OPENS.test(name) ? 1 : 0);
  if (OPENS.test(name) || method === "open" || /^(?:argparse\.FileType|click\.File)$/.test(name)) {
    return /^[rbt]*[wax+]/.test(textOf(mode) ?? "") ? "fs-write" : "fs-read";
  }
  if (WRITES.test(name) || (/^to_(?:csv|json|html)$/.test(method) && target)) return "fs-write";
  return READS.test(name) ? "fs-read" : undefined;
}

function urlOf(call: PythonCall): Value | undefined {
  const url = argumentOf(call, "url", /\.(?:request|stream)$/.test(nameOf(call.callee)) ? 1 : 0);
  return url?.kind === "call" && nameOf(url) === "urllib.request.Request()" ? urlOf(url) : url;
}

function commandLineOf(call: PythonCall): string {
  const command = argumentOf(call, "args", 0);
  return (command?.kind === "list" ? command.items : [command]).map(startOf).join(" ");
}

/** Guesses what a child program needs. A shell line may hold any number of commands, so it is never predictable. */
function childOf(call: PythonCall): Guess[] {
  if (!STARTS.test(nameOf(call.callee))) return [];
  const line = commandLineOf(call);
  const isShellLine = argumentOf(call, "args", 0)?.kind !== "list" && /[;&|>`$\0]/.test(line);
  const words = line.split(" ");
  return !isShellLine && isPredictable(words) ? [] : [unseenChild(call.at, words[0])];
}

function permissionsOf(call: PythonCall): string[] {
  const name = nameOf(call.callee);
  const isLookup = /^os\.(?:getenv|environ|environ\.get)$/.test(name);
  const variable = textOf(isLookup ? call.items[0] : argumentOf(call, "envvar")) ?? "";
  if (/^[A-Za-z_]\w*$/.test(variable)) return isAmbient(variable) ? [] : [`env:${variable}`];
  if (STARTS.test(name)) {
    const line = commandLineOf(call);
    return PROGRAM_NEEDS.filter(([, programs]) => new RegExp(`^(?:${programs})\\b`).test(line)).map(([need]) => need);
  }
  const network =
    REQUESTS.test(name) && !/\(\)\.(?:json\(\)|headers)/.test(name) ? networkFor(startOf(urlOf(call))) : undefined;
  return [network ?? (CLIENTS.test(name) ? "network" : undefined), fileNeed(call, name)].filter(
    (each) => each !== undefined,
  );
}

function printedBy(call: PythonCall): "json" | "text" | undefined {
  const name = nameOf(call.callee);
  if (name === "json.dump") return nameOf(argumentOf(call, "fp", 1)) === "sys.stdout" ? "json" : undefined;
  if (STARTS.test(name)) {
    const isKept =
      /check_output|popen$/.test(name) || ["stdout", "capture_output"].some((key) => call.keywords.has(key));
    return isKept ? undefined : "text";
  }
  if (!PRINTS.test(name)) return call.items.some((item) => nameOf(item) === "sys.stdout") ? "text" : undefined;
  if (nameOf(argumentOf(call, "file")) === "sys.stderr" || argumentOf(call, "err")) return undefined;
  const [first, second] = call.items;
  if (!first || textOf(first)?.trim() === "") return undefined;
  return nameOf(first) === "json.dumps()" && !second ? "json" : "text";
}

/** `text` can never fail on a script's output, so `json` is chosen only where one JSON value is sure to be printed. */
function jsonEvidence(calls: PythonCall[]): string | undefined {
  const prints = calls.filter(printedBy);
  const sure = prints.filter(({ flow }) => flow === "always");
  const isAllJson = prints.every((call) => printedBy(call) === "json" && call.flow !== "loop");
  return isAllJson && sure.length === 1 ? `${sure[0]?.at} prints JSON, and nothing prints other text` : undefined;
}

export function readNeeds(calls: PythonCall[]): Needs {
  const permissions = calls.flatMap((call): Guess[] => {
    const evidence = `${call.at} uses \`${nameOf(call.callee).replace(/^.*\?(?:\(\))?\./, "")}\``;
    return permissionsOf(call).map((value) => ({ value, evidence, at: call.at }));
  });
  const notes = new Map<string, string>();
  const programs: Needs["programs"] = [];
  for (const call of calls.filter(({ callee }) => STARTS.test(nameOf(callee)))) {
    const program = /^[\w./-]+(?= |$)/.exec(commandLineOf(call))?.[0];
    programs.push({ name: program, at: call.at });
    const started = program ? `\`${program}\`` : "a program";
    notes.set(started, `${call.at} starts ${started}, which must be installed and may need more permissions.`);
  }
  const takesStdin = (value: Value | undefined) => nameOf(value).startsWith("sys.stdin");
  const readsJson = calls.some(({ callee, items }) => /^json\.loads?$/.test(nameOf(callee)) && takesStdin(items[0]));
  const reader = calls.find(
    ({ callee, items }) => takesStdin(callee) || items.some(takesStdin) || READS_STDIN.test(nameOf(callee)),
  );
  return {
    permissions: [...permissions, ...calls.flatMap(childOf)],
    programs,
    jsonEvidence: jsonEvidence(calls),
    readsJson,
    stdinEvidence: reader && `${reader.at} reads standard input`,
    notes: [...notes.values()],
  };
}
