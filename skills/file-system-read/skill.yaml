version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    path:
      type: string
      format: path
      minLength: 1
      description: The file to read. A relative path starts at the current folder.
    encoding:
      type: string
      enum: [utf8, utf-8, base64]
      default: utf8
      description: Use `base64` for a file that is not UTF-8 text.
  required: [path]
  additionalProperties: false

output:
  type: object
  properties:
    content:
      type: string
      description: The file's text, or its bytes as base64.
  required: [content]

permissions: [fs-read]
