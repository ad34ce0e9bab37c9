name: gives each version, and null for a tool that is missing
input: { tools: [git, go] }
env: { SHELL: /bin/zsh }
mocks:
  exec:
    - { program: zsh, stdout: zsh 5.9 (x86_64) }
    - { program: git, stdout: git version 2.39.5 }
    - { program: go, error: requirement_missing }
expect:
  contains: { shell: { name: zsh, version: "5.9" }, tools: { git: 2.39.5, go: null } }
