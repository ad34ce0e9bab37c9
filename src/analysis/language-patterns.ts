import type { Language } from "./model.js";
import { PROGRAM_NEEDS } from "./programs.js";

/**
 * Patterns for one language, mostly matched a line at a time. A pattern's first matching group is the name that it
 * found.
 */
export interface LanguagePatterns {
  program: string;
  comment: RegExp;
  permissions: [permission: string, pattern: RegExp][];
  variable: RegExp;
  /** A line that loads another file. */
  load: RegExp;
  /** Text that only a program has, and text that a library has. */
  main: RegExp;
  library?: RegExp;
  /** An unindented line that only defines something, and one that defines a function or a class. */
  declaration: RegExp;
  definition: RegExp;
  /** A line that starts another program. */
  starts?: RegExp;
  stdin: RegExp;
  print?: RegExp;
  json?: RegExp;
  readsJson?: RegExp;
}

const command = (programs: string): RegExp =>
  new RegExp(`(?:^|[;&(\`{]|\\|\\||\\b(?:then|do|else|if|exec|xargs))\\s*(${programs})(?=\\s|$)`);

export const LANGUAGE_PATTERNS: Record<Exclude<Language, "python">, LanguagePatterns> = {
  shell: {
    program: "bash",
    comment: /^\s*#+ ?/,
    permissions: [
      ...PROGRAM_NEEDS.map(([permission, programs]): [string, RegExp] => [permission, command(programs)]),
      ["fs-read", /(?<!<)(<)\s*["$\w./]|\[ +(-[efdrs]) |\bin +\S*(\*)|\b(source) +"?[\w.]/],
      ["fs-write", /(?:^|\s)\d?(>>?)\s*(?!&|"?\/dev\/|"?\/tmp\/)["$a-zA-Z./]|\|\s*(tee)\b/],
    ],
    variable:
      /\$\{?(?!BASH|RANDOM|SECONDS|LINENO|OPT|IFS|E?UID|PPID|REPLY|FUNCNAME|PIPESTATUS|OSTYPE|NF\b|NR\b)([A-Z][A-Z0-9_]+)\b/g,
    load: /(?:^|[;&]\s*)\s*(?:source|\.)\s/,
    main: /BASH_SOURCE.*==?.*\$\{?0/,
    declaration:
      /^(?:[{}]\s*$|(?:set|shopt|source|\.|declare|readonly|export) [^;&|]*$|\w+=(?!.*(?:\$\(|`|[;&|]))\S*$)/,
    definition: /^(?:function +[\w:-]+(?: *\(\))?|[\w:-]+ *\(\))\s*(?:\{(?:[^{}]*|.*; *\}) *)?$/,
    stdin: /\/dev\/stdin/,
  },
  node: {
    program: "node",
    comment: /^\s*(?:\/\/+|\/\*+|\*+\/?) ?/,
    permissions: [
      ["fs-read", /\b(readFile|readdir|createReadStream|opendir|exists|l?stat)(?:Sync)?\((?!0\b|["']\/dev\/)/],
      ["fs-write", /\b(writeFile|appendFile|createWriteStream|mkdir|rename|unlink|rm|copyFile|cp)(?:Sync)?\(/],
      ["fs-read", /\b(Bun\.file|Deno\.(?:read(?:Text)?File|readDir|open|l?stat))(?:Sync)?\(/],
      ["fs-write", /\b(Bun\.write|Deno\.(?:write(?:Text)?File|create|remove))(?:Sync)?\(/],
      ["network", /\b(fetch|https?\.(?:get|request)|axios(?:\.\w+)?)\(/],
    ],
    variable: /\b(?:(?:process|Bun)\.env(?:\.|\[["'])|Deno\.env\.get\(["'])([A-Za-z_]\w*)/g,
    load: /\brequire\(|\bimport\b|\bfrom\s+["']/,
    main: /\brequire\.main\b|\bimport\.meta\.main\b|\b(?:(?:process|Bun)\.argv|Deno\.args)\b|^(?:await |void )?main\(/m,
    declaration:
      /^(?:[})\]>`][^(]*$|[})\]].*(?:\{|=>)\s*$|["']use strict|import\b|(?:export|const|let|var|type|interface|enum|declare|module\.exports|exports)\b(?!.*(?:\bawait\b|\bconsole\.|\.listen\(|\bprocess\.(?:stdout|exit)|\bmain\()))/,
    definition:
      /^(?:export )?(?:default )?(?:(?:async )?function\b|(?:abstract )?class |(?:interface|type) |const \w+\b[^=]*= *(?:async *)?(?:function\b|(?:\([^)]*\)|\w+)[^=(]*=>))(?!.*\} *;? *\w+\()/,
    starts:
      /["'](?:node:)?child_process["']|["'](?:execa|zx|shelljs|cross-spawn)["']|\bBun\.(?:spawn|\$)|\$`[\w$]|\bDeno\.(?:Command|run)\b/,
    stdin: /\b(?:process|Bun|Deno)\.stdin\b|readFile(?:Sync)?\((?:0\b|["']\/dev\/stdin)|\bof console\b/,
    library: /^\s*(?:export\s|module\.exports\b|exports\.)|\b(?:document|window)\.\w/m,
    print: /\b(?:console\.(?:log|info|table)|process\.stdout\.write)\(/,
    json: /^(?:console\.log|process\.stdout\.write)\(JSON\.stringify\(/,
    readsJson: /JSON\.parse\(.*(?:readFileSync\((?:0\b|["']\/dev\/stdin)|process\.stdin)/,
  },
  perl: {
    program: "perl",
    comment: /^\s*#+ ?/,
    permissions: [
      ["fs-read", /\b(open|opendir|glob)\b|(<<?>>?)/],
      ["fs-write", /\b(open)\b.*["']\+?>|\b(mkdir|unlink|rename|make_path)\b/],
      ["network", /\b(LWP::\w+|HTTP::Tiny)\b/],
    ],
    variable: /\$ENV\{["']?([A-Za-z_]\w*)/g,
    load: /\b(?:require|do)\b/,
    main: /\bunless\s*\(?caller\b/,
    library: /^1;\s*$/m,
    declaration: /^(?:[{}]\s*$|1;|(?:use|package|require|my|our)\b[^;]*;?\s*$)/,
    definition: /^sub \w+[^{}]*(?:\{(?:[^{}]*|.*\})\s*)?$/,
    starts: /\b(?:system|exec|qx)\b|`.+`|\bopen\b.*["'](?:-\||\|-)/,
    stdin: /<(?:STDIN|<>)?>|\bSTDIN\b/,
  },
  ruby: {
    program: "ruby",
    comment: /^\s*#+ ?/,
    permissions: [
      ["fs-read", /\b((?:File|IO|CSV)\.(?:read\w*|open|foreach|exist)|Dir[.[]\w*|ARGF|YAML\.load_file)/],
      [
        "fs-write",
        /\b((?:File|IO)\.(?:write|delete|rename)|FileUtils\.\w+|Dir\.mkdir)|\b(File\.open)\b.*["'][wa]b?\+?["']/,
      ],
      ["network", /\b(Net::HTTP|URI\.open)\b/],
    ],
    variable: /\bENV(?:\[|\.fetch\()["']([A-Za-z_]\w*)/g,
    load: /\b(?:require_relative|load)\b/,
    main: /__FILE__\s*==|==\s*__FILE__/,
    declaration: /^(?:end\s*$|require(?:_relative)?\b[^;]*$|[A-Z]\w* *=[^;]*$)/,
    definition: /^(?:class|module|def) (?!.*\bend *;)/,
    starts: /\b(?:system|exec|spawn|Open3|IO\.popen)\b|`.+`|%x[({[]/,
    stdin: /\b(?:STDIN|ARGF|gets|readlines)\b|\$stdin\b/,
    print: /\b(?:puts|print|pp?)[ (]/,
    json: /^puts[ (](?:JSON\.(?:pretty_)?generate\(|.*\.to_json\)?$)/,
    readsJson: /JSON\.parse\((?:STDIN|\$stdin)/,
  },
};
