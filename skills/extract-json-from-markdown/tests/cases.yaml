- name: reads a block with a comment and a trailing comma
  input:
    markdown: |
      Here it is:
      ```json
      { "a": 1, /* why not */ }
      ```
  expect:
    contains: { data: { a: 1 } }

- name: fails on prose
  input: { markdown: Nothing here. }
  expect:
    error: { type: no_json }
