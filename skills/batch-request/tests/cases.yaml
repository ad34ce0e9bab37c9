- name: gives a result for each URL, in order
  input: { urls: [https://example.com/a, https://example.com/no-head, https://example.com/down, nothing] }
  mocks:
    fetch:
      - { url: https://example.com/a }
      - { url: https://example.com/no-head, method: HEAD, status: 405 }
      - { url: https://example.com/no-head, method: GET, body: Hello }
      - { url: https://example.com/down, error: { message: No route. } }
  expect:
    contains:
      results:
        - { ok: true, status: 200 }
        - { ok: true, status: 200 }
        - { ok: false, status: 0, error: failed }
        - { ok: false, error: invalid_url }
