export type JailName = "bubblewrap" | "sandbox-runtime" | "gvisor" | "none";

/** One path of a jail. Deeper mounts lie over shallower ones. */
export type Mount =
  | { path: string; access: "read" | "write"; source?: string }
  /** Writable, with the writes going to `upper`. `work` is an empty folder beside that. */
  | { path: string; access: "overlay"; upper: string; work: string }
  /** Writable, but the writes go nowhere. */
  | { path: string; access: "discard" }
  /** A folder with nothing in it but deeper mounts. */
  | { path: string; access: "empty" }
  | { path: string; access: "hidden"; isFolder: boolean }
  | { path: string; access: "link"; target: string };

/** A `tcp://` or loopback grant, which a program can reach with no knowledge of the proxy. */
export interface Forward {
  host: string;
  port: number;
}

export interface JailSpec {
  /** An absolute program, and its arguments. */
  command: string[];
  cwd: string;
  env: Record<string, string>;
  /** Mounts in addition to the system's programs and a private `/tmp`. */
  mounts: Mount[];
  /** For a sandbox that has rules in place of mounts. */
  granted?: {
    /** Whether the grant opens any file. */
    hasFiles: boolean;
    /** The topmost granted paths that the program may write. */
    writable: string[];
    /** The `.git` folders that it may commit to. */
    repositories: string[];
    /** Whether it may save a granted file by renaming a temporary one over it. */
    savesByRenaming: boolean;
  };
  memory: number;
  processes: number;
  /** Where the host's proxy listens. Without it the jail has no network. */
  proxy?: { socket: string; port: number; password: string; forwards: Forward[] };
  /** Returns a private folder on the host, which is removed with the jail. */
  scratch(): string;
  /** Whether the program's standard streams are descriptors 4 to 6, and not those of the jail's first process. */
  hasStreamsApart?: boolean;
}

/** How to start a jail. */
export interface Launch {
  file: string;
  args: string[];
  env?: Record<string, string>;
  cwd?: string;
  /** Written to descriptor 3, which is then closed. Without it, that descriptor closes when the host ends. */
  secretArgs?: string;
  /** Files that the process receives open for reading, from descriptor 7 on. */
  opened?: string[];
  /** Whether its standard streams must be sockets, and not pipes. */
  needsSockets?: boolean;
  /** Whether the jail has an overlay that writes to the host's disk. */
  hasOverlay?: boolean;
  /** Whether the sandbox runs within an outer one, so that two processes stand above the jail's first. */
  isNested?: boolean;
  /** The jail's folders in memory that have no size limit of their own, so that the meter must watch them. */
  unsized?: string[];
}

/** What a self-test found that a back end can do here. With `outer-overlay`, an `overlay` is made by `outer-overlays.ts`. */
export type Feature = "size" | "disable-userns" | "overlay" | "outer-overlay" | "tmp-overlay";

export interface Backend {
  name: JailName;
  /** The program that it needs on the `PATH`. */
  program?: string;
  /** Whether its proxy listens on a loopback port, and not on a socket file. */
  usesPort?: boolean;
  /** Set where the sandbox passes on only the three standard streams, and the host cannot see its processes. */
  isOpaque?: boolean;
  /** Processes that the sandbox itself adds for a while, which are not the skill's. */
  spareProcesses?: number;
  launch(spec: JailSpec, program: string, features: Feature[]): Launch;
}

export function byDepth(mounts: Mount[]): Mount[] {
  return mounts.toSorted((a, b) => a.path.length - b.path.length);
}
