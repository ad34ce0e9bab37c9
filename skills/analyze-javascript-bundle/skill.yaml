version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    path:
      type: string
      format: path
      minLength: 1
      description: The JavaScript file.
  required: [path]
  additionalProperties: false

output:
  type: object
  properties:
    bytes: { type: integer }
    is_module: { type: boolean, description: Whether it has the syntax of an ES module. }
    imports:
      type: array
      description: Each module once for each way that it is loaded, in order.
      items:
        type: object
        properties:
          specifier: { type: string, description: A `*` stands for a computed part of a template. }
          dynamic: { type: boolean }
        required: [specifier, dynamic]
    computed_imports: { type: integer, description: How many `import()` calls name no module in their text. }
    exports: { type: array, items: { type: string } }
    exports_all_from: { type: array, items: { type: string }, description: The modules of each `export *`. }
  required: [bytes, is_module, imports, computed_imports, exports, exports_all_from]

permissions: [fs-read]
limits: { memory: 1GB }
cache: 7d
