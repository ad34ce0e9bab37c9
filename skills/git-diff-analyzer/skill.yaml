version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    diff_output:
      type: string
      format: lossy-text
      description: A unified diff, as from `git diff`, `git show` or `git log -p`.
    repo_root:
      type: string
      description: Accepted and unused. No file is read.
    max_file_size_kb:
      type: integer
      minimum: 1
      maximum: 10240
      default: 512
      description: A file whose added and deleted lines are larger is counted, but not scanned for risks.
  required: [diff_output]
  additionalProperties: false

output:
  type: object
  properties:
    summary:
      type: object
      description: Totals over `files`.
      properties:
        total_files: { type: integer, description: The number of entries in `files`. }
        added_lines: { type: integer, description: Lines added. }
        deleted_lines: { type: integer, description: Lines deleted. }
        modified_lines: { type: integer, description: Lines added plus lines deleted. }
      required: [total_files, added_lines, deleted_lines, modified_lines]
    files:
      type: array
      description: One entry for each line that `--numstat` would print, in the order of the diff.
      items:
        type: object
        properties:
          path: { type: string, description: "The path after the change, or before it for a deleted file." }
          change_type:
            type: string
            enum: [added, deleted, modified]
            description: A rename is `modified`, and a copy is `added`.
          added_lines: { type: integer, description: Lines added. }
          deleted_lines: { type: integer, description: Lines deleted. }
          old_path: { type: string, description: The source of a rename or a copy. }
          binary: { type: boolean, description: "Present for a binary file, whose counts are 0." }
        required: [path, change_type, added_lines, deleted_lines]
    risks:
      type: array
      description: What deserves a second look on added lines.
      items:
        type: object
        properties:
          file_path: { type: string, description: The file's path after the change. }
          line_number: { type: integer, description: "The line in the changed file, from 1." }
          risk_type:
            type: string
            enum: [hardcoded_password, debugger_statement, eval_usage]
            description: What was found.
          snippet: { type: string, description: "The line, or the part around the risk, with passwords masked." }
        required: [file_path, line_number, risk_type, snippet]
    not_scanned:
      type: array
      items: { type: string }
      description: The paths whose change is larger than `max_file_size_kb`.
    warnings:
      type: array
      items: { type: string }
      description: Present when the counts may be incomplete.
  required: [summary, files, risks, not_scanned]

permissions: []
