- name: gives the model the text, without tags or scripts
  input: { url: https://example.com/ }
  mocks:
    call: &calls
      - skill: fetch-webpage
        output: { url: https://example.com/, body: "<script>x()</script><h1>News</h1><p>Sales rose.</p>" }
      - { skill: summarize-content, real: true }
    llm: [{ when: '"News Sales rose."', json: { summary: Good news. } }]
  expect:
    output: { url: https://example.com/, summary: Good news., summarized: true }

- name: gives the start of the text when no model answers
  input: { url: https://example.com/ }
  mocks:
    call: *calls
    llm: [{ error: unavailable }]
  expect:
    output: { url: https://example.com/, summary: News Sales rose., summarized: false }
