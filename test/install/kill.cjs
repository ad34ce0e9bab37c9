// Loaded before the command: ends it with SIGKILL just before the change on disk that `KILL_AT` counts to.
const fs = require("node:fs");
let left = Number(process.env.KILL_AT);
for (const name of ["renameSync", "rmdirSync"]) {
  const real = fs[name];
  fs[name] = (...args) => {
    const counts = !/[\\/]cache[\\/]/.test(args[0]) && !Buffer.isBuffer(args[0]);
    if (counts && --left === 0) process.kill(process.pid, "SIGKILL");
    return real(...args);
  };
}
