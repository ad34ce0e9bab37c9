import { formatSize } from "../../contract/units.js";
import { isBinary } from "../content.js";

/* A file is known by its first bytes, because its author chose its name. */

const UNREADABLE: [start: RegExp, what: string][] = [
  [/^(?:7f454c46|c[ef]faedfe|feedfac[ef]|4d5a)/, "a compiled program or library"],
  [/^cafebabe/, "a compiled program or Java class"],
  [/^0061736d/, "WebAssembly"],
  [/^(?:504b0[35]|1f8b|425a68|fd377a58|377abcaf|28b52ffd|52617221)/, "an archive"],
];
/** Images, PDF, fonts, sound and video. */
const MEDIA =
  /^(?:89504e47|ffd8ff|47494638|52494646|424d|00000[12]00|49492a00|4d4d002a|69636e73|25504446|00010000|4f54544f|74727565|74746366|774f46(?:46|32)|494433|fff[23b]|4f676753|664c6143|1a45dfa3|.{8}66747970)/;
/** These are zip archives. The variants that may hold macros, such as `.docm`, are not listed. */
const DOCUMENT = /\.(?:docx|dotx|xlsx|xltx|pptx|potx|od[tsp])$/i;
const MEDIA_NAME =
  /\.(?:a?png|jpe?g|gif|webp|avif|heic|bmp|ico|cur|icns|tiff?|pdf|ai|[ot]t[fc]|woff2?|mp[34]|m4[av]|wav|og[agv]|opus|flac|webm|mkv|mov|avi)$/i;

/** A `.pyc` file starts with a version number and a CRLF, and then has flags that are mostly zero. */
function isCompiledPython(path: string, bytes: Buffer): boolean {
  return /\.py[co]$/i.test(path) || /^..0[c-f]0d0a0[0-3]000000/.test(bytes.toString("hex", 0, 8));
}

export function compiledPython(path: string, bytes: Buffer): string | undefined {
  return isCompiledPython(path, bytes) ? "This is compiled Python, which the review cannot read." : undefined;
}

export function binaryFile(path: string, bytes: Buffer): string | undefined {
  if (!isBinary(bytes) || isCompiledPython(path, bytes)) return undefined;
  const start = bytes.toString("hex", 0, 8);
  if (DOCUMENT.test(path) ? start.startsWith("504b") : MEDIA_NAME.test(path) && MEDIA.test(start)) return undefined;
  const what = UNREADABLE.find(([pattern]) => pattern.test(start))?.[1] ?? "binary data";
  return `This is ${what} of ${formatSize(bytes.length)}, which the review cannot read.`;
}
