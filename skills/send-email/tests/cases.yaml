- name: hands the mail to the service
  input: { to: [a@example.com, B <b@example.com>], subject: Hello, body: Hi. }
  expect:
    sent: [{ subject: Hello, body: Hi. }]
    contains: { accepted: [a@example.com, b@example.com] }

- name: refuses two addresses in one
  input: { to: "a@example.com, b@example.org", subject: Hello, body: Hi. }
  expect:
    error: invalid_input
