version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    tools:
      type: array
      items: { type: string, pattern: '^\w[\w.+-]*$' }
      maxItems: 50
      default: [cargo, docker, gcc, git, go, java, make, node, npm, perl, python3, ruby, rustc]
      description: The programs to ask. One that is not in this default needs `--allow exec:<name>`.
  additionalProperties: false

output:
  type: object
  properties:
    platform: { type: string, description: "As Node names it: `linux`, `darwin` or `win32`." }
    shell:
      type: [object, "null"]
      properties:
        name: { type: string }
        path: { type: string }
        version: { type: [string, "null"] }
      required: [name, path, version]
      description: The shell that `SHELL` or `COMSPEC` names, if either is set.
    tools:
      type: object
      additionalProperties: { type: [string, "null"] }
      description: Each tool's version. It is `null` where the tool is not installed, or `warnings` names it.
    warnings:
      type: array
      items: { type: string }
      description: Why a program that may be installed gave no version.
  required: [platform, shell, tools, warnings]

permissions:
  - env:SHELL
  - env:COMSPEC
  - exec:bash
  - exec:fish
  - exec:zsh
  - exec:cargo
  - exec:docker
  - exec:gcc
  - exec:git
  - exec:go
  - exec:java
  - exec:make
  - exec:node
  - exec:npm
  - exec:perl
  - exec:python3
  - exec:ruby
  - exec:rustc
limits: { memory: 512MB, cpu: 30s, timeout: 2m }
