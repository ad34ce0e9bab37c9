import { closeSync, constants, type Dirent, fstatSync, type Stats, statfsSync } from "node:fs";
import { listItems, openSync, systemPath } from "../../../disk/any-name.js";
import type { ContentCache } from "../../../disk/content-cache.js";
import { unlessSystemError } from "../../../disk/file-errors.js";
import { type Fingerprint, fingerprintOf } from "../../../disk/fingerprints.js";
import { isInside } from "../../../disk/paths.js";
import type { FileEntry } from "../../../disk/transaction/entries.js";
import { MAY_BE_SENSITIVE } from "../../../policy/sensitive-paths.js";

/*
 * Listing a large workspace is most of the time that its jail takes to start. Adding, removing or renaming an entry changes
 * its folder's `ctime`, which no program can set. So a listing is cached between commands for as long as that time stays the
 * same, as in git's untracked cache. A stale listing would leave a secret unmasked, so the cache is used only on file systems
 * that are known to keep the time, and never on a network or FUSE mount.
 */

/** ext4, XFS, Btrfs, F2FS, ZFS and tmpfs, by their numbers in Linux's `statfs`. */
const KEEPS_CTIME = new Set([0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x2fc12fc1, 0x01021994]);
/** An old ext4 keeps whole seconds, so a second change in that time could leave the same `ctime`. */
const SETTLED_MS = 2000;
/** Listing this many folders is faster than reading or writing the cache. */
const FEW_FOLDERS = 100;

const KINDS = { f: "file", s: "file", d: "folder", l: "link" } as const;

export interface ListedItem {
  name: string;
  kind: FileEntry["kind"];
  isSocketOrPipe: boolean;
}

/** Items are packed into strings, since an object for each costs a large walk half its time. */
type Listing = [version: string, count: number, all: string, notable: string];

function letterOf(item: Dirent): keyof typeof KINDS {
  if (item.isDirectory()) return "d";
  if (item.isSymbolicLink()) return "l";
  return item.isSocket() || item.isFIFO() ? "s" : "f";
}

const versionOf = ({ dev, ino, ctimeMs }: Stats): string => `${dev} ${ino} ${ctimeMs}`;

function list(folder: string, version = ""): Listing {
  const [all, notable]: [string[], string[]] = [[], []];
  for (const item of listItems(folder)) {
    const letter = letterOf(item);
    all.push(letter + item.name);
    if (letter === "d" || letter === "s" || MAY_BE_SENSITIVE.test(item.name)) notable.push(letter + item.name);
  }
  return [version, all.length, all.join("/"), notable.join("/")];
}

/** Lists through a descriptor, so that the version is that of the folder that was listed, even if another takes its path. */
function listWithVersion(folder: string): Listing {
  const descriptor = openSync(folder, constants.O_RDONLY | constants.O_DIRECTORY);
  try {
    return list(`/proc/self/fd/${descriptor}`, versionOf(fstatSync(descriptor)));
  } finally {
    closeSync(descriptor);
  }
}

function unpack(packed: string): ListedItem[] {
  return (packed === "" ? [] : packed.split("/")).map((each) => ({
    name: each.slice(1),
    kind: KINDS[each[0] as keyof typeof KINDS],
    isSocketOrPipe: each[0] === "s",
  }));
}

/** A folder as the survey saw it. */
export class ListedFolder {
  readonly stats: Fingerprint;
  readonly at = Date.now();
  readonly #listing: Listing;

  constructor(stats: Fingerprint, listing: Listing) {
    this.stats = stats;
    this.#listing = listing;
  }

  get count(): number {
    return this.#listing[1];
  }

  items(): ListedItem[] {
    return unpack(this.#listing[2]);
  }

  /** The folders, the sockets and pipes, and the items whose names may be secret or protected. */
  notableItems(): ListedItem[] {
    return unpack(this.#listing[3]);
  }
}

/** The listings of one walk. */
export class Listings {
  readonly #cache: ContentCache | undefined;
  readonly #workspace: string;
  readonly #key: string[];
  readonly #startedAt = Date.now();
  readonly #isReliable = new Map<number, boolean>();
  readonly #toStore: [string, Listing][] = [];
  #stored: Map<string, Listing> | undefined;
  #seen = 0;
  #missed = 0;

  constructor(workspace: string, cache?: ContentCache) {
    this.#cache = process.platform === "linux" ? cache : undefined;
    this.#workspace = workspace;
    this.#key = ["listings", workspace];
  }

  /** `stats` must have been read before this is called. Throws if the folder cannot be listed. */
  of(folder: string, stats: Stats): ListedFolder {
    if (++this.#seen > FEW_FOLDERS) this.#stored ??= new Map(this.#cache?.get<[string, Listing][]>(this.#key));
    if (!this.#stored || !this.#canStore(folder, stats)) return new ListedFolder(fingerprintOf(stats), list(folder));
    const [version, stored] = [versionOf(stats), this.#stored.get(folder)];
    const listing = stored?.[0] === version ? stored : listWithVersion(folder);
    if (listing[0] === version) this.#toStore.push([folder, listing]);
    if (listing !== stored) this.#missed++;
    return new ListedFolder(fingerprintOf(stats), listing);
  }

  /** Replaces what is stored under the `roots` of this walk. Another skill's walk may cover another part of the workspace. */
  save(roots: string[]): void {
    if (this.#missed <= FEW_FOLDERS) return;
    const others = [...(this.#stored ?? [])].filter(
      ([folder]) => isInside(this.#workspace, folder) && !roots.some((root) => isInside(root, folder)),
    );
    this.#cache?.set(this.#key, [...others, ...this.#toStore]);
  }

  #canStore(folder: string, stats: Stats): boolean {
    if (!this.#cache || stats.ctimeMs > this.#startedAt - SETTLED_MS) return false;
    let isReliable = this.#isReliable.get(stats.dev);
    if (isReliable === undefined) {
      isReliable = KEEPS_CTIME.has(unlessSystemError(() => statfsSync(systemPath(folder)).type) ?? 0);
      this.#isReliable.set(stats.dev, isReliable);
    }
    return isReliable;
  }
}
