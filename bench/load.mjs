import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * Sends requests back to back on each connection, over raw sockets so that the servers get most of the CPU. Returns the
 * latencies of the 200 responses and the number of 503 responses. Any other status is an error.
 */
export async function drive(url, token, input, { connections, ms, pauseMs = 0 }) {
  const { host, hostname, port, pathname } = new URL(url);
  const body = JSON.stringify(input);
  const headers = `host: ${host}\r\nauthorization: Bearer ${token}\r\ncontent-type: application/json\r\ncontent-length: ${body.length}`;
  const request = Buffer.from(`POST ${pathname} HTTP/1.1\r\n${headers}\r\n\r\n${body}`);
  const tally = { served: [], refused: 0 };
  const until = performance.now() + ms;
  const one = () =>
    new Promise((resolve, reject) => {
      let [sent, text] = [0, ""];
      const send = () => {
        [sent, text] = [performance.now(), ""];
        socket.write(request);
      };
      const socket = connect({ host: hostname, port, noDelay: true }, send).on("error", reject).on("close", resolve);
      socket.on("data", (chunk) => {
        text += chunk.toString("latin1");
        const length = /content-length: (\d+)/i.exec(text)?.[1];
        if (!length || text.length < text.indexOf("\r\n\r\n") + 4 + Number(length)) return;
        const [status, now] = [text.slice(9, 12), performance.now()];
        if (now > until) socket.destroy();
        else if (status === "200") tally.served.push(now - sent) && send();
        else if (status === "503") sleep(pauseMs, tally.refused++).then(send);
        else reject(new Error(text));
      });
    });
  await Promise.all(Array.from({ length: connections }, one));
  return tally;
}
