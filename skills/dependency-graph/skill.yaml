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
      description: The source folder.
    types:
      type: boolean
      default: false
      description: Count `import type` too, which is gone when the code runs.
  additionalProperties: false

output:
  type: object
  properties:
    graph:
      type: object
      additionalProperties: { type: array, items: { type: string } }
      description: For each file, the files in the folder that it imports.
    cycles:
      type: array
      items: { type: array, items: { type: string } }
      description: Each group of files that all reach one another.
    packages: { type: array, items: { type: string }, description: The packages that are imported. }
    unresolved:
      type: array
      description: Imports that lead to no source file in the folder, such as a stylesheet or a bundler's own alias.
      items: { type: object, properties: { file: { type: string }, specifier: { type: string } } }
    partial: { type: array, items: { type: string }, description: "Files that were read only in part, or not at all." }
    mermaid: { type: string, description: A flowchart. The edges of cycles are thick. }
  required: [graph, cycles, packages, unresolved, partial, mermaid]

permissions: [fs-read]
limits: { timeout: 2m, cpu: 1m }
