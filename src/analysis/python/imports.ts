import { posix } from "node:path";
import type { SyntaxNode } from "@lezer/common";
import type { ScriptFile } from "../model.js";
import { memberOf } from "./expressions.js";
import { childrenOf, codeOf, locationOf, split } from "./syntax.js";
import type { PythonScope, Value } from "./values.js";

export interface ForeignImport {
  module: string;
  at: string;
  /** The script catches the failure of this import, and continues. */
  isOptional: boolean;
}

/** The top-level modules of the standard library, from Python 3.9 to 3.14. */
const STANDARD_MODULES = new Set(
  `__future__ __main__ _thread abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore
  atexit audioop base64 bdb binascii binhex bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code
  codecs codeop collections colorsys compileall compression concurrent configparser contextlib contextvars copy
  copyreg crypt csv ctypes curses dataclasses datetime dbm decimal difflib dis distutils doctest email encodings
  ensurepip enum errno faulthandler fcntl filecmp fileinput fnmatch formatter fractions ftplib functools gc
  genericpath getopt getpass gettext glob graphlib grp gzip hashlib heapq hmac html http idlelib imaplib imghdr
  imp importlib inspect io ipaddress itertools json keyword lib2to3 linecache locale logging lzma mailbox mailcap
  marshal math mimetypes mmap modulefinder msilib msvcrt multiprocessing netrc nis nntplib nt ntpath nturl2path
  numbers opcode operator optparse os ossaudiodev parser pathlib pdb pickle pickletools pipes pkgutil platform
  plistlib poplib posix posixpath pprint profile pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue
  quopri random re readline reprlib resource rlcompleter runpy sched secrets select selectors shelve shlex shutil
  signal site smtpd smtplib sndhdr socket socketserver spwd sqlite3 sre_compile sre_constants sre_parse ssl stat
  statistics string stringprep struct subprocess sunau symbol symtable sys sysconfig syslog tabnanny tarfile
  telnetlib tempfile termios textwrap this threading time timeit tkinter token tokenize tomllib trace traceback
  tracemalloc tty turtle turtledemo types typing unicodedata unittest urllib uu uuid venv warnings wave weakref
  webbrowser winreg winsound wsgiref xdrlib xml xmlrpc zipapp zipfile zipimport zlib zoneinfo`.split(/\s+/),
);

function ancestorsOf(path: string): string[] {
  const parent = posix.dirname(path);
  return parent === "." ? [parent] : [parent, ...ancestorsOf(parent)];
}

/** Binds the names that an `import` brings, and tells the skill's own modules from packages. */
export class Imports {
  readonly foreign: ForeignImport[] = [];
  readonly loaded = new Map<string, PythonScope>();
  /** Set if the script's imports work only when it is run as a module, from this folder. */
  packageRoot: string | undefined;
  readonly #entry: ScriptFile;
  readonly #siblings: ScriptFile[];
  readonly #load: (scope: PythonScope) => void;
  #isOptional = false;

  constructor(entry: ScriptFile, siblings: ScriptFile[], load: (scope: PythonScope) => void) {
    this.#entry = entry;
    this.#siblings = siblings;
    this.#load = load;
  }

  attempt(isOptional: boolean, work: () => void): void {
    const outer = this.#isOptional;
    this.#isOptional ||= isOptional;
    work();
    this.#isOptional = outer;
  }

  follow(node: SyntaxNode, scope: PythonScope): void {
    const { source, names } = scope;
    const children = childrenOf(node).filter(({ name }) => name !== "(" && name !== ")");
    const dotted = (nodes: SyntaxNode[] = []): string => nodes.map((each) => codeOf(each, source)).join("");
    const keyword = children.findIndex(({ name }) => name === "import");
    const from = dotted(children.slice(1, Math.max(keyword, 1)));
    const at = locationOf(node, source);
    for (const run of split(children.slice(keyword + 1))) {
      const [name = "", alias] = split(run, "as").map(dotted);
      if (from) {
        const module = this.#module(from, source, at, name);
        const child = module.kind === "module" && !module.scope.names.has(name) ? this.#child(module, name) : undefined;
        if (name !== "*") names.set(alias ?? name, child ?? memberOf(module, name));
        else if (module.kind === "module") {
          for (const [key, value] of module.scope.names) if (!key.startsWith("_")) names.set(key, value);
        }
      } else {
        const module = this.#module(name, source, at);
        const [top = ""] = name.split(".");
        names.set(alias ?? top, alias || top === name ? module : { kind: "name", name: top });
      }
    }
  }

  #module(name: string, importer: ScriptFile, at: string, member?: string): Value {
    const [, dots = "", rest = ""] = /^(\.*)(.*)$/s.exec(name) ?? [];
    const tail = rest.replaceAll(".", "/");
    if (dots) {
      const base = posix.join(importer.path, "../".repeat(dots.length));
      if (importer === this.#entry && !this.#isOptional) this.packageRoot ??= posix.join(base, "..").replace(/\/$/, "");
      return this.#open(posix.join(base, tail || ".")) ?? { kind: "name", name };
    }
    const isStandard = STANDARD_MODULES.has(name.split(".")[0] ?? "");
    const own = this.#open(posix.join(posix.dirname(this.#entry.path), tail), isStandard);
    const found = own ?? (isStandard ? undefined : this.#further(tail, importer));
    if (!found && !isStandard) {
      this.foreign.push({ module: member ? `${name}.${member}` : name, at, isOptional: this.#isOptional });
    }
    return found ?? { kind: "name", name };
  }

  /**
   * Looks for a module in the folders above the script, or anywhere in the skill if the script sets its own `sys.path`.
   */
  #further(tail: string, importer: ScriptFile): Value | undefined {
    const setsPath = [this.#entry, importer].some(({ text }) => /\bsys\.path\b/.test(text));
    const roots = setsPath ? this.#siblings.flatMap(({ path }) => ancestorsOf(path)) : [];
    for (const root of new Set([...ancestorsOf(this.#entry.path), ...roots])) {
      const module = this.#open(posix.join(root, tail));
      if (module && !setsPath) this.packageRoot ??= root;
      if (module) return module;
    }
    return undefined;
  }

  #child({ name: folder }: { name: string }, name: string): Value | undefined {
    return this.#open(posix.join(folder, name));
  }

  /** A folder without `__init__.py` is a package too, unless the standard library has that name. */
  #open(base: string, needsFile = false): Value | undefined {
    const paths = [`${base}.py`, posix.join(base, "__init__.py")];
    const source = this.#siblings.find(({ path }) => paths.includes(path));
    if (!source || source === this.#entry) {
      const isFolder = !needsFile && (base === "." || this.#siblings.some(({ path }) => path.startsWith(`${base}/`)));
      return isFolder ? { kind: "module", name: base, scope: { source: this.#entry, names: new Map() } } : undefined;
    }
    const known = this.loaded.get(source.path);
    const scope = known ?? { source, names: new Map() };
    this.loaded.set(source.path, scope);
    if (!known) this.#load(scope);
    return { kind: "module", name: base, scope };
  }
}
