- name: tells other sites from this one
  input:
    base_url: https://example.com/docs/
    links:
      - intro
      - http://WWW.example.com/a
      - //example.org/b
      - https://example.com.example.net/
      - https://example.com:8443/
      - https://example.org/b
      - mailto:team@example.org
  expect:
    output:
      links: [https://example.org/b, https://example.com.example.net/, "https://example.com:8443/"]
      internal: [https://example.com/docs/intro, http://www.example.com/a]

- name: needs a whole base URL
  input: { base_url: example.com, links: [] }
  expect:
    error: { type: invalid_url }
