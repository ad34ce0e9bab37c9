# Run these with `skillcell test`. They need no model: each mock is one of its turns.
- name: greets by name
  input: { name: team }
  mocks:
    llm:
      - when: for team
        json: { greeting: "Hello, team!" }
  expect:
    output: { greeting: "Hello, team!" }

- name: fails on a model that never fits the schema
  mocks:
    llm: [{ text: Hello! }]
  expect:
    error: invalid_output
