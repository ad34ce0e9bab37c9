# yaml-language-server: $schema=./.skill.schema.json
# The name and the description are in SKILL.md.
version: 0.1.0

input:
  type: object
  properties:
    html: { type: string, default: '<a href="/about">Us</a> <a href="https://example.org/">Them</a>' }
    url: { type: string, default: "https://example.com/", description: The page's address. }

# `skillcell list` shows the skills that a step can name. Before you publish, put any of your own under `uses`.
steps:
  - name: all
    skill: extract-links
    input: { html: "{{ input.html }}", base_url: "{{ input.url }}" }
  - name: external
    skill: filter-external-links
    input: { links: "{{ steps.all.output.links }}", base_url: "{{ input.url }}" }
result: { links: "{{ steps.external.output.links }}" }
