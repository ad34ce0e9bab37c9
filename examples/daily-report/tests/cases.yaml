- name: mails the report even when the log cannot be analyzed
  input: { log: app.log, to: team@example.com }
  files: { a.ts: "// TODO" }
  mocks:
    call:
      - { skill: analyze-logs, error: unavailable }
      - { skill: count-todos, real: true }
      - { skill: markdown-generate, real: true }
      - { skill: send-email, real: true }
  expect:
    sent: [{ to: team@example.com }]
