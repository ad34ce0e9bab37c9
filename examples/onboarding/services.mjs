// Mocks of a directory, a chat service, a laptop supplier and a mail server. They keep their records in memory.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const records = new Map();
/** A request that comes again with its key gets its first answer, and has no second effect. */
const answers = new Map();

function act(method, path, body) {
  if (method === "DELETE") return [200, { removed: records.delete(path) }];
  if (path === "/laptops" && body.model === "sold-out") return [409, { error: "That model is sold out." }];
  const id = `${path}/${answers.size + 1}`;
  records.set(id, body);
  return [201, { id }];
}

const server = createServer(async (request, response) => {
  const { method, url, headers } = request;
  if (method === "GET") return response.end(JSON.stringify(Object.fromEntries(records)));
  const body = await json(request).catch(() => ({}));
  const key = headers["idempotency-key"];
  if (!answers.has(key)) answers.set(key, act(method, url, body));
  const [status, answer] = answers.get(key);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(answer));
});
server.listen(Number(process.argv[2] ?? 4780), "127.0.0.1", () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
