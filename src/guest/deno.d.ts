/** The parts of Deno that the bootstrap uses. None of them needs a permission. */
declare const Deno: {
  stdin: { readSync(into: Uint8Array): number | null; read(into: Uint8Array): Promise<number | null> };
  stdout: { writeSync(bytes: Uint8Array): number };
  stderr: { writeSync(bytes: Uint8Array): number };
  args: string[];
  build: { os: string; arch: string };
  exit(code: number): never;
  inspect(value: unknown): string;
  readonly internal: unique symbol;
};

interface ErrorConstructor {
  stackTraceLimit: number;
}
