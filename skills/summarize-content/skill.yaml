version: 1.0.0
prompt: prompt.md

input:
  type: object
  properties:
    content: { type: string, minLength: 1, maxLength: 400000, description: The text to summarize. }
    max_words: { type: integer, minimum: 5, maximum: 2000, default: 150, description: The length to aim under. }
    language: { type: string, maxLength: 50, description: "The summary's language. By default, the text's." }
  required: [content]
  additionalProperties: false

output:
  type: object
  properties:
    summary: { type: string, minLength: 1 }
  required: [summary]

limits: { tokens: 500000, turns: 3 }
