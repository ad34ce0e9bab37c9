import type { Context } from "skillcell";

interface Input {
  urls: string[];
  method: "HEAD" | "GET";
  concurrency: number;
  timeout_ms: number;
}

interface Answer {
  url: string;
  ok: boolean;
  status: number;
  ms: number;
  redirected_to?: string;
  error?: "invalid_url" | "refused" | "timeout" | "failed";
  message?: string;
}

async function probe(url: string, { method, timeout_ms }: Input): Promise<Answer> {
  if (!/^\s*https?:\/\//i.test(url) || !URL.canParse(url))
    return { url, ok: false, status: 0, ms: 0, error: "invalid_url", message: "It is not an HTTP URL." };
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), timeout_ms);
  let start = 0;
  const elapsed = () => Math.round(performance.now() - start);
  async function send(verb: string): Promise<Answer> {
    start = performance.now();
    const response = await fetch(url, { method: verb, signal: deadline.signal });
    const { status, redirected } = response;
    const answer = { url, ok: status < 400, status, ms: elapsed(), ...(redirected && { redirected_to: response.url }) };
    await response.body?.cancel();
    return answer;
  }
  try {
    const first = await send(method);
    return first.ok || method === "GET" ? first : await send("GET");
  } catch (error) {
    const { code, message } = error as Error & { code?: string };
    const failed = { url, ok: false, status: 0, ms: elapsed() };
    if (deadline.signal.aborted) return { ...failed, error: "timeout", message: `No answer within ${timeout_ms} ms.` };
    return { ...failed, error: code === "permission_denied" ? "refused" : "failed", message };
  } finally {
    clearTimeout(timer);
  }
}

export async function execute(input: Input, context: Context): Promise<{ results: Answer[] }> {
  const results: Answer[] = [];
  const queue = input.urls.entries();
  let done = 0;
  async function work(): Promise<void> {
    for (const [at, url] of queue) {
      results[at] = await probe(url, input);
      context.progress(++done, input.urls.length);
    }
  }
  await Promise.all(Array.from({ length: input.concurrency }, work));
  return { results };
}
