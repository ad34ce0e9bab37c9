- name: finds the cycles, and leaves out types and comments
  input: { path: src }
  files:
    src/a.ts: 'import "./b.js"; import "@scope/kit/part"; import "./a.css"; // import "./c"'
    src/b.ts: 'export * from "./lib";'
    src/c.ts: 'import type { A } from "./a"; import "./c";'
    src/lib/index.js: 'export const load = () => import("../a");'
  expect:
    output:
      graph: { a.ts: [b.ts], b.ts: [lib/index.js], c.ts: [c.ts], lib/index.js: [a.ts] }
      cycles: [[a.ts, b.ts, lib/index.js], [c.ts]]
      packages: ["@scope/kit"]
      unresolved: [{ file: a.ts, specifier: ./a.css }]
      partial: []
      mermaid: |
        flowchart LR
          n0["a.ts"]
          n1["b.ts"]
          n2["c.ts"]
          n3["lib/index.js"]
          n0 ==> n1
          n1 ==> n3
          n2 ==> n2
          n3 ==> n0

- name: reads the imports of a file with JSX
  files:
    app.jsx: |
      import {
        Button,
      } from "./button";
      export const App = () => <p>It's <Button /></p>;
    button.tsx: export const Button = 1;
  expect:
    contains: { graph: { app.jsx: [button.tsx] }, partial: [app.jsx] }
