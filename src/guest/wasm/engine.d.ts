/** JavaScript Promise Integration, which lets WebAssembly wait for the host. */
declare namespace WebAssembly {
  const Suspending: new (work: (...args: never[]) => unknown) => ImportValue;
  function promising(exported: ExportValue): (...args: number[]) => Promise<number>;
}

interface Uint8Array {
  toBase64(): string;
}

interface Uint8ArrayConstructor {
  fromBase64(text: string): Uint8Array<ArrayBuffer>;
}
