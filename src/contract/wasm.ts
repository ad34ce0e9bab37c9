/** The functions that a module may import, by the name of their import module. */
export const MODULE_IMPORTS = {
  wasi_snapshot_preview1: [
    ...["args_get", "args_sizes_get", "environ_get", "environ_sizes_get", "clock_res_get", "clock_time_get"],
    ...["poll_oneoff", "proc_exit", "proc_raise", "random_get", "sched_yield"],
    ...["fd_advise", "fd_allocate", "fd_close", "fd_datasync", "fd_fdstat_get", "fd_fdstat_set_flags"],
    ...["fd_fdstat_set_rights", "fd_filestat_get", "fd_filestat_set_size", "fd_filestat_set_times", "fd_pread"],
    ...["fd_prestat_dir_name", "fd_prestat_get", "fd_pwrite", "fd_read", "fd_readdir", "fd_renumber", "fd_seek"],
    ...["fd_sync", "fd_tell", "fd_write", "path_create_directory", "path_filestat_get", "path_filestat_set_times"],
    ...["path_link", "path_open", "path_readlink", "path_remove_directory", "path_rename", "path_symlink"],
    ...["path_unlink_file", "sock_accept", "sock_recv", "sock_send", "sock_shutdown"],
  ],
  skillcell: ["http_request", "dns_resolve", "read_file", "write_file", "list_dir", "secret", "log", "fail"],
  env: ["abort"],
};

/** The interfaces of WASI 0.2 that a component may import. */
export const COMPONENT_IMPORTS = [
  "wasi:cli/environment",
  "wasi:cli/exit",
  "wasi:cli/stderr",
  "wasi:cli/stdin",
  "wasi:cli/stdout",
  "wasi:cli/terminal-input",
  "wasi:cli/terminal-output",
  "wasi:cli/terminal-stderr",
  "wasi:cli/terminal-stdin",
  "wasi:cli/terminal-stdout",
  "wasi:clocks/monotonic-clock",
  "wasi:clocks/wall-clock",
  "wasi:filesystem/preopens",
  "wasi:filesystem/types",
  "wasi:http/outgoing-handler",
  "wasi:http/types",
  "wasi:io/error",
  "wasi:io/poll",
  "wasi:io/streams",
  "wasi:random/insecure",
  "wasi:random/insecure-seed",
  "wasi:random/random",
] as const;

export const ALLOCATORS = ["alloc", "allocate", "malloc"];
export const PAGE_BYTES = 65536;
/** A global that the host adds to a module: the pages that it may have, or -1 once it has asked for more. */
export const PAGES_EXPORT = "skillcell:pages";
/** A module's start function, which the host turns into an export so that it runs like any other code. */
export const START_EXPORT = "skillcell:start";

/** A module alone, or what a component was transpiled to: `script` makes an instance of it from `modules`. */
export interface WasmCode {
  modules: Record<string, Uint8Array>;
  script?: string;
}

export interface WasmSetup extends WasmCode {
  /** The folders that WASI starts with, by the name that a program sees. The first is the current folder, as `.`. */
  preopens: { name: string; path: string }[];
}

/** The host's answer to `fs.lookup`. */
export interface Lookup {
  /** The path with its links resolved, which identifies the file. */
  path: string;
  /** Absent if nothing is there. */
  stat?: { type: "file" | "directory" | "link"; size: number; modifiedMs: number };
  /** What a symbolic link holds. */
  target?: string;
}

export interface WasmCall {
  args: string[];
  json: string;
  outputLimit: number;
  memoryLimit: number;
}

export type WasmStop =
  | { how: "exit"; status: number }
  | { how: "trap" | "unloadable" | "not-text"; message: string }
  | { how: "memory" | "output" };

/** A call returns its output as a string, or this on failure. */
export type WasmFailure = WasmStop & { stdout: string; stderr: string };

/** A transpiled component, with its modules in base64. */
export interface Transpiled {
  script: string;
  modules: Record<string, string>;
  imports: string[];
  exports: string[];
}
