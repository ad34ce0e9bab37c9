version: 1.0.0
prompt: prompt.md
attach: file_path
triggers: ["review .*\\.(tsx|jsx|vue|svelte)\\b", frontend review, 审查.*前端]

input:
  type: object
  properties:
    file_path: { type: string, format: path, minLength: 1, description: The file to review. }
  required: [file_path]
  additionalProperties: false

post_process:
  file: check.ts
  withInput: true
  answer:
    type: object
    properties:
      issues: &issues
        type: array
        maxItems: 100
        items:
          type: object
          properties:
            line: { type: integer, description: The number of the line where `code` starts. }
            code: { type: string, description: "The code at fault, exactly as in the file." }
            severity: { type: string, enum: [error, warning, info], default: warning }
            message: { type: string, description: "What is wrong, and how to fix it." }
          required: [line, code, message]
      summary: { type: string }
    required: [issues, summary]

output:
  type: object
  properties:
    file_path: { type: string }
    issues: *issues
    summary: { type: string }
    dropped: { type: integer, description: How many of the model's findings were not in the file. }
  required: [file_path, issues, summary, dropped]

permissions: [fs-read]
limits: { tokens: 300000, turns: 12 }
