# Run these with `skillcell test`. A step is mocked, or with `real: true` it runs.
- name: keeps the links to other sites
  mocks:
    call:
      - { skill: extract-links, output: { links: ["https://example.com/a", "https://example.net/b"] } }
      - { skill: filter-external-links, real: true }
  expect:
    output: { links: ["https://example.net/b"] }

- name: refuses HTML that is no text
  input: { html: 7 }
  expect:
    error: invalid_input
