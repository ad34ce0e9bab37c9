version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    text:
      type: string
      description: The JSON to parse.
    lenient:
      type: boolean
      default: false
      description: Allow comments and trailing commas.
  required: [text]
  additionalProperties: false

output:
  type: object
  properties:
    data:
      description: The parsed value.
    numbers_as_text:
      type: array
      items: { type: string }
      description: JSON Pointers to numbers that would have lost digits, and are strings in `data`. Absent if none.
  required: [data]

permissions: []
