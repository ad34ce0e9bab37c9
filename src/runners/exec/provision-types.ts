import type { Declarations } from "../../packages/dependencies/declarations.js";
import type { Facilities, Preparation, Subject } from "../runner.js";
import type { Selection } from "./selection.js";
import type { Shims } from "./shims.js";

/** One command line of a skill, with the sets that it needs. */
export interface Request extends Pick<Subject, "skill" | "snapshot"> {
  words: string[];
  declared: Declarations;
  selection: Selection;
  facilities: Facilities;
  preparation: Preparation;
  /** The Python that the command or the project names, in place of the first on the `PATH`. */
  python?: string;
  /** Whether the jail shows an environment that the user made in the skill's folder. */
  showsLocal: boolean;
}

/** What one language adds to the jail. */
export interface Part extends Partial<Omit<Provision, "bins" | "notes">> {
  shims?: Shims;
  notes: string[];
}

/** What a jail needs for a command line to find the skill's packages. */
export interface Provision {
  env: Record<string, string>;
  /** Folders that go first on the jail's `PATH`. */
  bins: string[];
  /** Host folders that are shown read-only at their own paths. */
  readable: string[];
  /** Host folders that are shown read-only at another path, over whatever is there. Linux only. */
  mounts: { path: string; source: string }[];
  /** Each declared package that was left out. The user should see these if the command fails. */
  notes?: string[];
}
