- name: is not fooled by strings, comments or patterns
  input: { path: app.js }
  files:
    app.js: |
      import a from "real"; // import b from "comment"
      const text = 'import c from "string"', pattern = /import("pattern")/;
      export const load = (name) => [import("./lazy.js"), import(name), `export default ${text}`];
      export * from "all";
  expect:
    contains:
      imports:
        - { specifier: real, dynamic: false }
        - { specifier: ./lazy.js, dynamic: true }
        - { specifier: all, dynamic: false }
      computed_imports: 1
      exports: [load]
      exports_all_from: [all]

- name: says that a file is cut short
  input: { path: cut.js }
  files: { cut.js: "export function a() {\n  const b = 'c" }
  expect:
    error: { type: syntax_error }
