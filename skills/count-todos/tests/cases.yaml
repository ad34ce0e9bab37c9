- name: counts TODO lines, and honours .gitignore
  files:
    a.js: "// TODO one\nlet a; // TODO two\n"
    built/b.js: "// TODO left out\n"
    .gitignore: "built/\n"
  expect:
    contains: { total: 2 }

- name: stays within the workspace
  input: { path: /etc }
  expect:
    error: permission_denied
