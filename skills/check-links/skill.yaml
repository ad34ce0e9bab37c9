version: 1.0.0

input:
  type: object
  properties:
    url:
      type: string
      description: The page to check.
    external_only:
      type: boolean
      default: false
      description: Leave out the links within the page's own site.
    slow_ms:
      type: integer
      minimum: 1
      default: 2000
      description: A link that takes this long is slow.
    timeout_ms:
      type: integer
      minimum: 1
      maximum: 120000
      default: 10000
      description: A link that takes this long is broken.
  required: [url]
  additionalProperties: false

output:
  type: object
  properties:
    checked: { type: integer, description: How many links there were. }
    broken: { type: array, description: "Those with an error status, or no answer." }
    redirected: { type: array, description: Those that lead elsewhere. }
    slow: { type: array, description: "Those that work, slowly." }
    refused: { type: array, description: Those that the grant does not open. They may work. }
  required: [checked, broken, redirected, slow, refused]

steps:
  - name: page
    skill: fetch-webpage@^1
    input: { url: "{{ input.url }}" }
    retry: { attempts: 3, delay: 1s }
  - name: links
    skill: extract-links@^1
    input: { html: "{{ steps.page.output.body }}", base_url: "{{ steps.page.output.url }}" }
  - name: sites
    skill: filter-external-links@^1
    when: input.external_only
    input: { links: "{{ steps.links.output.links }}", base_url: "{{ steps.page.output.url }}" }
  - name: probe
    skill: batch-request@^1
    input:
      urls: "{{ (steps.sites.output | default: steps.links.output).links }}"
      timeout_ms: "{{ input.timeout_ms }}"

result:
  checked: "{{ steps.probe.output.results.size }}"
  broken: "{{ steps.probe.output.results | where: 'ok', false | reject: 'error', 'refused' }}"
  redirected: "{{ steps.probe.output.results | where: 'redirected_to' }}"
  slow: "{{ steps.probe.output.results | where_exp: 'link', 'link.ok and link.ms >= input.slow_ms' }}"
  refused: "{{ steps.probe.output.results | where: 'error', 'refused' }}"
