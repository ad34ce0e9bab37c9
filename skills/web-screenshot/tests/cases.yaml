- name: refuses a URL that is no page
  input: { url: "file:///etc/hostname" }
  expect:
    error: { type: invalid_url }

- name: takes a picture of a page
  input: { url: http://example.com/, path: shot.png }
  mocks:
    fetch:
      - { url: http://example.com/*, headers: { content-type: text/html }, body: <title>Hello</title> }
  expect:
    contains: { title: Hello, status: 200 }
