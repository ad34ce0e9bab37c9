import { getMimeType, mimes } from "hono/utils/mime";

const OFFICE = "application/vnd.openxmlformats-officedocument";
/** Hono's table is for web sites. These are what skills commonly make besides. */
const TYPES: Record<string, string> = {
  ...mimes,
  docx: `${OFFICE}.wordprocessingml.document`,
  xlsx: `${OFFICE}.spreadsheetml.sheet`,
  pptx: `${OFFICE}.presentationml.presentation`,
  md: "text/markdown",
  tsv: "text/tab-separated-values",
  yaml: "application/yaml",
  yml: "application/yaml",
  wav: "audio/wav",
  tar: "application/x-tar",
  ...Object.fromEntries(["log", "ts", "py", "sh", "tex", "diff", "jsonl", "toml"].map((each) => [each, "text/plain"])),
};

const bare = (type: string): string => type.replace(/;.*/s, "");

/** The media type for a file's extension. It has no charset, because the content is not looked at. */
export function mediaTypeOf(path: string): string {
  return bare(getMimeType(path, TYPES) ?? "application/octet-stream");
}

export function extensionOf(mediaType: string): string | undefined {
  return Object.keys(TYPES).find((extension) => bare(TYPES[extension] ?? "") === mediaType.toLowerCase());
}
