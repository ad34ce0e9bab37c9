- name: gives the text as data, and takes the answer out of prose
  input: { content: "Sales rose {{ 5 }}%." }
  mocks:
    llm:
      - when: '{"content":"Sales rose {{ 5 }}%."}'
        text: 'Here it is: {"summary": "Sales rose."} Anything else?'
  expect:
    output: { summary: Sales rose. }
