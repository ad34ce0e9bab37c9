// Loaded before the command: ends it with SIGKILL just before the change on disk that `KILL_AT` counts to.
// The count starts when the commit takes its lock. Without `KILL_AT`, it prints how many changes followed.
const fs = require("node:fs");
let count;
for (const name of ["renameSync", "linkSync", "writeFileSync", "rmSync", "rmdirSync", "mkdirSync", "chmodSync"]) {
  const real = fs[name];
  fs[name] = (...args) => {
    if (/locks.commit$|\.skillcell-[\da-f-]+$/.test(args[0]) && name === "mkdirSync") count ??= 0;
    if (count !== undefined && ++count === Number(process.env.KILL_AT)) process.kill(process.pid, "SIGKILL");
    return real(...args);
  };
}
process.on("exit", () => fs.writeSync(2, String(count)));
