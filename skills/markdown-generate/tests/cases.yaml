name: keeps a cell's text as text
input:
  data: [{ name: "a|b" }]
expect:
  output:
    markdown: |
      | name |
      | --- |
      | a\|b |
