import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { SkillcellError, systemCode } from "../../../contract/errors.js";

const PATH = "/callback";

export interface Redirect {
  url: string;
  state: string;
  /** The parameters of the first redirect that has the right `state`. */
  answer: Promise<URLSearchParams>;
  close(): void;
}

/** Waits on the loopback address for the browser to come back: https://www.rfc-editor.org/rfc/rfc8252#section-7.3 */
export async function listenForRedirect(port = 0): Promise<Redirect> {
  const state = randomBytes(24).toString("base64url");
  const server = createServer();
  const answer = new Promise<URLSearchParams>((resolve) => {
    server.on("request", ({ url = "", method }, response) => {
      const [path, query] = [url.replace(/\?.*/s, ""), new URLSearchParams(url.replace(/^[^?]*/, ""))];
      // Any page can send a browser here, so a request with another `state` neither ends nor fails the login.
      const isOurs = method === "GET" && path === PATH && query.get("state") === state;
      const headers = { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store", connection: "close" };
      const text = isOurs
        ? "Skillcell has the answer. You can close this page."
        : "This is not the login that Skillcell waits for.";
      response.writeHead(isOurs ? 200 : 400, headers).end(`${text}\n`);
      if (isOurs) response.once("close", () => resolve(query));
    });
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error: unknown) => {
    throw new SkillcellError("unavailable", `Cannot listen on port ${port} (${systemCode(error)}).`, {
      hint: "Choose another with `--port`.",
    });
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${PATH}`;
  return { url, state, answer, close: () => server.close().closeAllConnections() };
}
