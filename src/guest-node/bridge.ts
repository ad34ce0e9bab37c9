import { closeSync, openSync, writeSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";

/* Runs within a jail. It carries connections from the jail's own loopback to the host's proxy, which checks each one. */

interface Listener {
  address: string;
  port: number;
  /** Given where the client knows nothing of proxies, so the tunnel is asked for on its behalf. */
  host?: string;
}

const [socketPath = "", listeners = "[]"] = process.argv.slice(2);

function join(client: Socket, proxy: Socket): void {
  client.pipe(proxy).pipe(client);
}

function tunnel(client: Socket, proxy: Socket, target: string): void {
  let head = "";
  function readHead(): void {
    for (let byte: Buffer | null = proxy.read(1); byte; byte = proxy.read(1)) {
      head += byte.toString("latin1");
      if (!head.endsWith("\r\n\r\n")) continue;
      proxy.off("readable", readHead);
      if (head.startsWith("HTTP/1.1 200")) join(client, proxy);
      else client.resetAndDestroy();
      return;
    }
  }
  proxy.on("readable", readHead).write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n\r\n`);
}

function listen({ address, port, host }: Listener): Promise<void> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const proxy = connect({ path: socketPath, allowHalfOpen: true });
    client.on("error", () => proxy.destroy()).on("close", () => proxy.destroySoon());
    proxy.on("error", () => client.destroy()).on("close", () => client.destroySoon());
    if (host === undefined) join(client, proxy);
    else tunnel(client, proxy, `${host}:${port}`);
  });
  return new Promise((resolve) => server.listen(port, address, resolve));
}

Promise.all((JSON.parse(listeners) as Listener[]).map(listen)).then(() => {
  writeSync(1, "listening");
  closeSync(1);
  // No socket may take the place of standard output.
  openSync("/dev/null", "w");
});
