import * as z from "zod";
import { type Path, SourceDocument } from "../contract/document.js";
import {
  duration,
  limitsShape,
  mapping,
  megabytes,
  permissionList,
  reading,
  readShape,
  refuse,
  size,
  wait,
} from "../contract/document-shape.js";
import { isRecord } from "../contract/json.js";
import { parseOrigin } from "../contract/origin.js";
import type { Findings } from "../contract/problem.js";
import { modelsShape, variableShape } from "./model-shape.js";

const text = z.string();
const texts = z.array(text);
const readOrigin = (written: string) =>
  parseOrigin(written) ??
  refuse(`\`${written}\` is not an origin.`, "Write it like `https://api.example.com`, with no path.");
const origins = z.array(text.transform(reading(readOrigin)));
/** Normalizes an origin to the form in a browser's `Origin` header. */
function readCorsOrigin(written: string): string {
  if (written === "*") return written;
  const url = URL.canParse(written) && !written.includes("*") ? new URL(written) : undefined;
  if (url?.host && /^\/?$/.test(url.pathname)) return `${url.protocol}//${url.host}`;
  return refuse(`\`${written}\` is not an origin.`, "Write it like `https://app.example.com`, or `*` for any.");
}
const corsOrigin = text.transform(reading(readCorsOrigin));
/** Normalizes a host to the form in a `Host` header, without the port. */
function readHost(written: string): string {
  const [, wildcard = "", name = ""] = /^(?:https?:\/\/)?(\*\.)?([^*/@?#]+)\/?$/i.exec(written.trim()) ?? [];
  const url = [`http://${name}`, `http://[${name}]`].find((each) => URL.canParse(each));
  if (url && /^[\w.:[\]-]+$/.test(new URL(url).hostname)) return wildcard + new URL(url).hostname;
  return refuse(`\`${written}\` is not a host name.`, "Write it like `skills.example.com` or `*.example.com`.");
}
const recipient = text.regex(
  /^(?:\*|(?:\*|[^\s@*]+)@(?:\*|(?:\*\.)?[^\s@*]+))$/,
  "It must be an address, `*@example.com`, `*@*.example.com` or `*`.",
);
const email = mapping({
  smtp: variableShape,
  from: text.regex(
    /^(?:[^\s<>@]+@[^\s<>@]+|[^<>]*<[^\s<>@]+@[^\s<>@]+>)$/,
    "It must be like `bot@example.com` or `Reports <bot@example.com>`.",
  ),
  recipients: z.array(recipient),
  maxSize: size,
  perHour: z.int().positive().max(100_000),
}).required({ smtp: true, from: true, recipients: true });

const sourcePatterns = z.array(
  text.regex(
    /^(?:[./~].*|[A-Za-z]:[\\/].*|file:\/\/\/(?:[^%]|%20)*|(?!file:|.*\*\*)[\w@*][^\s#?]*)$/,
    "It must be like `owner/repo`, `git.example.com/team`, `npm:@scope/*` or `./folder`, with no ref and no `**`.",
  ),
);

const narrowing = {
  paths: texts,
  disabled: texts,
  policy: mapping({
    deny: permissionList("denial"),
    allowedOrigins: origins,
    limits: limitsShape,
    requireSignature: z.boolean(),
    allowedSources: sourcePatterns,
    minimumReleaseAge: duration,
    minimumReleaseAgeExclude: sourcePatterns,
    blockOn: z.enum(["blocking", "warning"]),
  }),
  skills: z.array(mapping({ path: text, enabled: z.boolean(), name: text }).required({ path: true })),
  sandbox: mapping({
    memory_limit_mb: megabytes,
    network_mode: z.enum(["none", "restricted", "bridge", "host"]),
    cpu_quota_us: z.unknown(),
  }),
};

const usersOwn = {
  env: texts,
  secrets: z.record(text, mapping({ env: text, origins }).required()),
  services: mapping({ email }),
  models: modelsShape,
  server: mapping({
    host: text,
    port: z.int().min(0).max(65535),
    allowedHosts: z.array(text.transform(reading(readHost))),
    corsOrigins: z.array(corsOrigin),
    callbackOrigins: origins,
    cors_origin: z.preprocess((given) => [given].flat(), z.array(corsOrigin)),
    tls: mapping({ cert: text, key: text }).required(),
    maxBodySize: size,
    maxBatch: z.int().positive(),
    requestTimeout: wait,
    drainTimeout: wait,
  }),
  files: mapping({ maxSize: size, keep: duration, maxStored: size }),
  mcp: mapping({ maxTools: z.int().nonnegative(), resultTokens: z.int().min(100) }),
  history: mapping({
    keep: duration,
    maxSize: size,
    label: text,
    payloads: z.enum(["failed", "all", "none"]),
    payloadSize: size,
    changesKeep: duration,
    changesMaxSize: size,
  }),
};

export const configShape = mapping({ ...narrowing, ...usersOwn });

export type ConfigKeys = z.output<typeof configShape>;

export interface ConfigReading extends Findings {
  keys?: ConfigKeys;
  /** The line of each `paths` item, then of each `skills` item. */
  pathLines: number[];
}

const RULES = {
  isLenient: (path: Path): boolean =>
    !["policy", "sandbox", "secrets", "skills", "models"].includes(String(path[0])) && path[1] !== "email",
  isOpaque: (): boolean => false,
  hint: "Every key is described in `docs/configuration.md`.",
};

export function readConfigText(file: string, source: string, owner: "user" | "workspace"): ConfigReading {
  const findings: Findings = { errors: [], warnings: [] };
  const document = new SourceDocument(file, source, findings, ([key]) => key === "disabled" || key === "paths");
  for (const key of Object.keys(owner === "workspace" && isRecord(document.value) ? document.value : {})) {
    if (!Object.hasOwn(usersOwn, key)) continue;
    const hint =
      "A workspace can only narrow: it may hold `paths`, `disabled` and `policy`. Put this in your own `config.yaml`.";
    document.error([key], `A workspace cannot set \`${key}\`.`, hint);
  }
  const keys = readShape(document, configShape, RULES);
  if (keys?.sandbox?.cpu_quota_us !== undefined) {
    document.warn(
      ["sandbox", "cpu_quota_us"],
      "`cpu_quota_us` has no effect.",
      "Bound CPU time with `policy.limits.cpu`.",
    );
  }
  const linesOf = (key: "paths" | "skills") => (keys?.[key] ?? []).map((_item, at) => document.lineOf([key, at]));
  return { ...findings, keys, pathLines: [...linesOf("paths"), ...linesOf("skills")] };
}
