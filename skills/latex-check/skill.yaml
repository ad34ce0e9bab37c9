version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    paperPath: { type: string, format: path, minLength: 1, description: The main `.tex` file. }
    refsPath:
      type: string
      format: path
      minLength: 1
      description: The `.bib` file. By default, those that the paper names.
    compile: { type: boolean, default: true, description: Compile with `latexmk` where it is installed. }
  required: [paperPath]
  additionalProperties: false

output:
  type: object
  properties:
    uncitedReferences:
      type: array
      items: { type: string }
      description: Keys of the bibliography that the paper never cites.
    missingCitations:
      type: array
      items: { type: string }
      description: Keys that the paper cites, and the bibliography lacks.
    formulaComplexity:
      type: object
      properties:
        score: { type: number, description: The mean over all formulas. }
        method: { type: string }
        count: { type: integer }
        hardest:
          type: array
          items:
            type: object
            properties:
              file: { type: string }
              line: { type: integer }
              formula: { type: string }
              score: { type: integer }
            required: [file, line, formula, score]
          description: Up to five formulas, from the highest score down.
      required: [score, method, count, hardest]
    compilation:
      type: object
      properties:
        status: { enum: [passed, failed, skipped] }
        reason: { type: string, description: Why it was skipped. }
        errors:
          type: array
          items:
            type: object
            properties:
              file: { type: string }
              line: { type: integer }
              message: { type: string }
              explanation: { type: string }
            required: [message, explanation]
      required: [status, errors]
    warnings:
      type: array
      items: { type: string }
      description: Files that the paper names and that could not be read, and keys that are defined twice.
  required: [uncitedReferences, missingCitations, formulaComplexity, compilation, warnings]

permissions: [fs-read, "exec:latexmk"]
environment: { max_print_line: "10000" } # TeX wraps its messages at 79 columns otherwise.
limits: { memory: 1GB, cpu: 3m, timeout: 5m }
