import { absolutePath } from "../../../disk/paths.js";
import type { SourceKind } from "../source.js";
import { typedPath } from "../typed-path.js";

export const folderKind: SourceKind = {
  read(typed, context) {
    const location = typedPath(typed, context)?.location;
    return location === undefined ? undefined : { text: location, source: { type: "folder", location } };
  },

  async open({ source }, { base, outputs }) {
    const { openFolder } = await import("../folder.js");
    return openFolder(absolutePath(base, source.location), source, (path) => outputs.includes(path));
  },

  isLocal: () => true,
};
