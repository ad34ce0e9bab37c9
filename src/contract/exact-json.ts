const TOKEN = /"[^"\\]*|\\[\s\S][^"\\]*|-?\d[\d.eE+-]*/y;

function firstInexact(json: string): string | undefined {
  const start = /["\d-]/g;
  for (let found = start.exec(json); found; found = start.exec(json)) {
    TOKEN.lastIndex = found.index;
    const token = TOKEN.exec(json)?.[0] ?? "";
    if (found[0] === '"') {
      while (json[TOKEN.lastIndex] === "\\") TOKEN.exec(json);
      start.lastIndex = TOKEN.lastIndex + 1;
    } else if (/^-?\d{16,}$/.test(token) && String(Number(token)) !== token) return token;
    else start.lastIndex = TOKEN.lastIndex;
  }
  return undefined;
}

/** `JSON.parse`, except that a whole number which would come back with other digits is an error. */
export function parseExactJson(json: string): unknown {
  const value: unknown = JSON.parse(json);
  const inexact = /\d{16}/.test(json) ? firstInexact(json) : undefined;
  if (inexact === undefined) return value;
  throw new RangeError(`${inexact.slice(0, 40)} has more digits than a JSON number keeps; write it as a string`);
}
