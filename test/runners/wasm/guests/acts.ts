// AssemblyScript. What both subjects of the confinement suite do in the same way.
@json
export class Input {
  @alias("do")
  act: string = "";
  value: string = "";
  path: string = "";
  url: string = "";
}

export function spin(): void {
  while (true) {}
}

export function hoard(): void {
  while (true) memory.fill(heap.alloc(1 << 20), 1, 1 << 20);
}

export function addressOf(bytes: ArrayBuffer): usize {
  return changetype<usize>(bytes);
}
