import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** A loopback server for one test. `requests` holds what it was sent. */
export async function serve(handle = (_request, response, _body?) => response.end("ok"), create = createServer) {
  const requests = [];
  const server = create(async (request, response) => {
    const body = Buffer.concat(await request.toArray().catch(() => [])).toString();
    requests.push({ method: request.method, url: request.url, headers: request.headers, body });
    handle(request, response, body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const { port } = server.address();
  return { server, port, origin: `http://127.0.0.1:${port}`, requests };
}
