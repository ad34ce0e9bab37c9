- name: reports the stack of a project with no README
  files:
    package.json: '{ "name": "shop", "dependencies": { "react": "^19" }, "devDependencies": { "vite": "^7" } }'
  mocks:
    call:
      - { skill: file-system-read, real: true }
      - { skill: json-parse, real: true }
      - { skill: text-extract-frontend-stack, real: true }
      - { skill: text-extract-keywords, real: true }
      - { skill: markdown-generate, input: { title: shop }, output: { markdown: Report } }
  expect:
    output: { markdown: Report, stack: { frameworks: [React], builders: [Vite], state: [] }, keywords: [] }

- name: needs a package.json
  mocks:
    call:
      - { skill: file-system-read, real: true }
  expect:
    error: { code: not_found, message: "Step `manifest` failed" }
