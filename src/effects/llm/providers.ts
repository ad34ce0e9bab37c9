import { EnvHttpProxyAgent, type RequestInit, fetch as undiciFetch } from "undici";
import { MAX_INPUT_BYTES } from "../../contract/limits.js";
import type { ModelConfig } from "../../policy/model-shape.js";
import type { Generate } from "./wire.js";

const PROVIDERS = {
  anthropic: () => import("./anthropic.js"),
  openai: () => import("./open-ai.js"),
  "openai-compatible": () => import("./chat-completions.js"),
};

/**
 * A slow model sends nothing for minutes, so undici's timeouts are off and only Skillcell's apply. Redirects are not
 * followed, because they would forward the API key.
 */
function fetchWithoutTimeouts(): typeof fetch {
  const bounds = { headersTimeout: 0, bodyTimeout: 0, maxResponseSize: MAX_INPUT_BYTES };
  const dispatcher = new EnvHttpProxyAgent({ ...bounds, proxyTunnel: false });
  const send = (url: string, init: RequestInit) => undiciFetch(url, { ...init, dispatcher, redirect: "manual" });
  return send as unknown as typeof fetch;
}

/** The address and the key are always given, since the SDK would otherwise take them from the environment. */
export async function connect(config: ModelConfig, apiKey: string): Promise<Generate> {
  const { modelOf } = await PROVIDERS[config.provider]();
  return modelOf(config, { baseURL: config.baseUrl, apiKey, fetch: fetchWithoutTimeouts() });
}
