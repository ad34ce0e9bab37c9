version: 1.0.0
triggers: ["summari[sz]e .*https?://", "总结.*https?://"]

input:
  type: object
  properties:
    url: { type: string, description: The page's `http` or `https` URL. }
    max_words: { type: integer, minimum: 5, maximum: 2000, default: 150, description: The length to aim under. }
  required: [url]
  additionalProperties: false

output:
  type: object
  properties:
    url: { type: string, description: "The URL that answered, after redirects." }
    summary: { type: string }
    summarized: { type: boolean, description: False where no model answered. }
  required: [url, summary, summarized]

steps:
  - name: page
    skill: fetch-webpage@^1
    input: { url: "{{ input.url }}" }
    retry: { attempts: 3, delay: 1s }
  # The step itself goes from one configured model to the next.
  - name: model
    skill: summarize-content@^1
    input:
      content: "{{ steps.page.output.body | replace: '<', ' <' | strip_html | normalize_whitespace | strip | truncate: 60000 }}"
      max_words: "{{ input.max_words }}"
    fallback:
      - value: { summary: "" }

result:
  url: "{{ steps.page.output.url }}"
  summary: "{{ steps.model.output.summary | default: (steps.page.output.body | replace: '<', ' <' | strip_html | normalize_whitespace | strip | truncate: 500) }}"
  summarized: "{{ steps.model.output.summary != '' }}"
