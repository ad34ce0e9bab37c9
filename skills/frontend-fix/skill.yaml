version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    file_path: { type: string, format: path, minLength: 1, description: The file to fix. }
    issues:
      type: array
      maxItems: 100
      description: What to fix, as `frontend-review` reports it.
      items:
        type: object
        properties:
          line: { type: integer }
          code: { type: string }
          message: { type: string }
        required: [message]
    write: { type: boolean, default: true, description: Whether to save the file. }
  required: [file_path, issues]

output:
  type: object
  properties:
    file_path: { type: string }
    applied: &edits
      type: array
      items:
        type: object
        properties:
          line: { type: integer }
          old: { type: string }
          new: { type: string }
        required: [line, old, new]
    skipped: *edits
    summary: { type: string }
    written: { type: boolean }
  required: [file_path, applied, skipped, summary, written]

permissions: [fs-write, llm]
limits: { timeout: 5m, tokens: 300000 }
