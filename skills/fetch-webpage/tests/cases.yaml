- name: gives the page's source
  input: { url: https://example.com/ }
  mocks:
    fetch:
      - { url: https://example.com/, headers: { content-type: text/html }, body: <p>é</p> }
  expect:
    contains: { body: <p>é</p>, status: 200 }

- name: fails on an error status
  input: { url: https://example.com/ }
  mocks:
    fetch:
      - { url: https://example.com/, status: 503 }
  expect:
    error: { type: http_error }
