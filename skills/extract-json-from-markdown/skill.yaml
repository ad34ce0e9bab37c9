version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    markdown:
      type: string
      description: Markdown with JSON in fenced code blocks.
  required: [markdown]
  additionalProperties: false

output:
  type: object
  properties:
    data:
      description: The first valid block. Blocks labelled `json` come before unlabelled ones.
    numbers_as_text:
      type: array
      items: { type: string }
      description: JSON Pointers to numbers that would have lost digits, and are strings in `data`. Absent if none.
    blocks:
      type: array
      items:
        type: object
        properties:
          line:
            type: integer
            description: The line where the JSON starts, from 1.
          data:
            description: The block's value.
          numbers_as_text:
            type: array
            items: { type: string }
            description: As above, for this block.
        required: [line, data]
      description: Every valid block, in order.
    problems:
      type: array
      items:
        type: object
        properties:
          line:
            type: integer
            description: The line of the error, from 1.
          message:
            type: string
            description: What is wrong.
        required: [line, message]
      description: The blocks that are labelled `json` and do not parse.
  required: [data, blocks, problems]

permissions: []
