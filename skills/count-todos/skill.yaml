version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    path:
      type: string
      format: path
      minLength: 1
      default: .
      description: The folder to search, or one file.
  additionalProperties: false

output:
  type: object
  properties:
    total:
      type: integer
      description: The number of lines that hold the word `TODO`.
    files:
      type: array
      items:
        type: object
        properties:
          path:
            type: string
            description: The file's path, starting with the `path` that was given.
          count:
            type: integer
            description: Its number of such lines.
        required: [path, count]
      description: The files that have any, sorted by path.
    unreadable:
      type: array
      items: { type: string }
      description: Files that were found and could not be read. Absent if none.
  required: [total, files]

permissions: [fs-read]
limits: { cpu: 1m, timeout: 2m }
