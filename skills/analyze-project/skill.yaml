version: 1.0.0

input:
  type: object
  properties:
    path:
      type: string
      format: path
      minLength: 1
      default: .
      description: The folder that holds `package.json`.
  additionalProperties: false

output:
  type: object
  properties:
    markdown:
      type: string
      description: The report.
    stack:
      type: object
      description: The frameworks, builders and state libraries among its dependencies.
    keywords:
      type: array
      items: { type: string }
      description: The technologies that its README names.
  required: [markdown, stack, keywords]

steps:
  - parallel:
      - name: manifest
        skill: file-system-read
        input: { path: "{{ input.path }}/package.json" }
      - name: readme
        skill: file-system-read
        input: { path: "{{ input.path }}/README.md" }
        fallback:
          - { skill: file-system-read, input: { path: "{{ input.path }}/readme.md" } }
          - { skill: file-system-read, input: { path: "{{ input.path }}/Readme.md" } }
          - { skill: file-system-read, input: { path: "{{ input.path }}/README" } }
          - value: { content: "" }
  - name: package
    skill: json-parse
    input: { text: "{{ steps.manifest.output.content }}" }
  - parallel:
      - name: stack
        skill: text-extract-frontend-stack
        input: { content: "{{ steps.manifest.output.content }}" }
      - name: keywords
        skill: text-extract-keywords
        input: { content: "{{ steps.readme.output.content }}" }
  - name: report
    skill: markdown-generate
    input:
      title: "{{ steps.package.output.data.name | default: 'Project' }}"
      data:
        Description: "{{ steps.package.output.data.description | default: 'None given' }}"
        Version: "{{ steps.package.output.data.version | default: 'None given' }}"
        License: "{{ steps.package.output.data.license | default: 'None given' }}"
        Frameworks: "{{ steps.stack.output.frameworks }}"
        Build tools: "{{ steps.stack.output.builders }}"
        State libraries: "{{ steps.stack.output.state }}"
        Named in the README: "{{ steps.keywords.output.keywords }}"
        Scripts: "{{ steps.package.output.data.scripts | default: 'None' }}"
        Dependencies: "{{ steps.package.output.data.dependencies | default: 'None' }}"

result:
  markdown: "{{ steps.report.output.markdown }}"
  stack: "{{ steps.stack.output }}"
  keywords: "{{ steps.keywords.output.keywords }}"
