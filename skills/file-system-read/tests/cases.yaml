- name: reads text, without its byte-order mark
  input: { path: notes.md }
  files: { notes.md: "\uFEFFhello" }
  expect:
    output: { content: hello }

- name: reads bytes as base64
  input: { path: a.bin, encoding: base64 }
  files: { a.bin: { base64: AP8= } }
  expect:
    output: { content: AP8= }
