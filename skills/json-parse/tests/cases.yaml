- name: parses JSON
  input: { text: '{"a": [1, null]}' }
  expect:
    contains: { data: { a: [1, null] } }

- name: refuses what is not
  input: { text: "{a" }
  expect:
    error: { type: invalid_json }
