/** All of standard input, where Skillcell puts the checked input as JSON. */
export function readInput(): string {
  let bytes = new Uint8Array(4096);
  let length = 0;
  while (true) {
    const count = process.stdin.read(bytes.buffer, length);
    if (count === 0) return String.UTF8.decodeUnsafe(bytes.dataStart, length);
    length += count;
    if (length < bytes.length) continue;
    const larger = new Uint8Array(2 * length);
    larger.set(bytes);
    bytes = larger;
  }
}
