- name: sorts the links by how they answered
  input: { url: https://example.com/ }
  mocks:
    call:
      - { skill: fetch-webpage, error: { retryable: true } }
      - { skill: fetch-webpage, output: { body: "<a href=a>", url: https://example.com/ } }
      - { skill: extract-links, real: true }
      - skill: batch-request
        input: { urls: [https://example.com/a] }
        output:
          results:
            - { url: a, ok: true, ms: 2500 }
            - { url: b, ok: false, ms: 1 }
            - { url: c, ok: false, ms: 1, error: refused }
  expect:
    contains: { checked: 3, slow: [{ url: a }], broken: [{ url: b }], refused: [{ url: c }], redirected: [] }

- name: checks nothing on a page with no link to another site
  input: { url: https://example.com/, external_only: true }
  mocks:
    call:
      - { skill: fetch-webpage, output: { body: "<a href=a>", url: https://example.com/ } }
      - { skill: extract-links, real: true }
      - { skill: filter-external-links, real: true }
      - { skill: batch-request, real: true }
  expect:
    contains: { checked: 0 }
