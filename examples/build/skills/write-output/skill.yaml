description: Write one file under `out/`.
entry: execute.js
permissions: ["fs-write:out"]

input:
  type: object
  properties:
    name: { type: string }
    content: { type: string }
  required: [name, content]

output:
  type: object
  properties:
    path: { type: string }
  required: [path]
