- name: asks again until the answer fits
  input: { prompt: A number., json_schema: { type: integer } }
  mocks:
    llm: [{ text: Seven. }, { text: "7" }]
  expect:
    output: { text: "7", object: 7 }
