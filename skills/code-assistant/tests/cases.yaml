- name: gets the named files, and can read another
  input: { prompt: What does it import?, files: [a.ts] }
  files: { a.ts: 'import "./b.js";', b.ts: export const b = 1; }
  mocks:
    llm:
      - when: import "./b.js"
        tools: [{ name: read_file, input: { path: b.ts } }]
      - when: export const b
        json: { answer: A constant. }
  expect:
    output: { answer: A constant. }
