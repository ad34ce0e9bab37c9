# Run these with `skillcell test`.
- name: greets by name
  input: { name: team }
  expect:
    output: { greeting: "Hello, team!" }

- name: greets the world by default
  expect:
    output: { greeting: "Hello, world!" }

- name: refuses a name that is no text
  input: { name: 7 }
  expect:
    error: invalid_input
