import * as z from "zod";
import { mapping, reading, refuse, wait } from "../contract/document-shape.js";

const text = z.string().min(1);
const BASE_URLS: Record<string, string> = {
  anthropic: "https://api.anthropic.com/v1",
  openai: "https://api.openai.com/v1",
};
const KEYS: Record<string, string> = { anthropic: "ANTHROPIC_API_KEY", openai: "OPENAI_API_KEY" };

export const variableShape = z.strictObject(
  { env: z.string().regex(/^[A-Za-z_]\w*$/, "It must be a variable's name, and not its value.") },
  { error: "It must name a variable, like `{ env: MY_VARIABLE }`. The value stays out of this file." },
);

/** A base URL may hold no login or query, because an endpoint's path is appended to it, and errors show it. */
function checkedBase(written: string): string {
  const { username, password, search, hash, pathname } = new URL(written);
  if (username || password) refuse("It may not hold a user or a password.", "Name the key's variable in `apiKey`.");
  const endpoint = /\/(?:chat\/completions|messages|responses)\/?$/.exec(pathname)?.[0];
  if (endpoint) refuse(`It ends before \`${endpoint}\`.`, "Leave that out.");
  return search || hash ? refuse("It may not hold a query or a fragment.", "End it with its path.") : written;
}

const written = mapping({
  name: text,
  provider: z.enum(["anthropic", "openai", "openai-compatible"]),
  model: text,
  baseUrl: z
    .url({ protocol: /^https?$/, error: "It must be a URL, like `http://127.0.0.1:11434/v1`." })
    .transform(reading(checkedBase)),
  apiKey: variableShape,
  maxTokens: z.int().positive(),
  concurrency: z.int().positive(),
  timeout: wait,
  price: z.strictObject({ input: z.number().nonnegative(), output: z.number().nonnegative() }),
  structuredOutput: z.enum(["always", "without-tools", "never"]),
}).required({ provider: true, model: true });

/** A provider's usual key is assumed only for that provider's own address. */
function withDefaults({ apiKey, ...model }: z.output<typeof written>) {
  const baseUrl =
    model.baseUrl ??
    BASE_URLS[model.provider] ??
    refuse(
      "`baseUrl` is missing.",
      "For Ollama it is `http://127.0.0.1:11434/v1`. For OpenAI, write `provider: openai`.",
    );
  const provider = baseUrl.replace(/\/$/, "") === BASE_URLS.openai ? "openai" : model.provider;
  return {
    maxTokens: 8192,
    concurrency: 4,
    // Ollama and llama.cpp enforce a schema with a grammar, which leaves the model no way to call a tool.
    structuredOutput: provider === "openai-compatible" ? "without-tools" : "always",
    ...model,
    name: model.name ?? model.model,
    provider,
    baseUrl,
    keyVariable: apiKey?.env ?? (model.baseUrl === undefined ? KEYS[provider] : undefined),
  };
}

export type ModelConfig = ReturnType<typeof withDefaults>;

export const modelsShape = z.array(written.transform(reading(withDefaults)));
