description: Check the sources, copy them to `out/`, and on Windows add a launcher.

steps:
  - parallel:
      - { name: graph, skill: dependency-graph, input: { path: src } }
      - { name: todos, skill: count-todos, input: { path: src } }
      - { name: source, skill: file-system-read, input: { path: src/main.js } }

  - name: program
    skill: write-output
    input: { name: main.js, content: "{{ steps.source.output.content }}" }

  - name: windows-launcher
    when: os === 'win32'
    skill: write-output
    input: { name: hello.cmd, content: "@node \"%~dp0main.js\" %*\r\n" }

result:
  cycles: "{{ steps.graph.output.cycles.size }}"
  todos: "{{ steps.todos.output.total }}"
  # On other systems the second item reads a skipped step, and is left out.
  files: ["{{ steps.program.output.path }}", "{{ steps.windows-launcher.output.path }}"]
