version: 1.0.0
command: [node, "{{ skill.dir }}/main.mjs"]

requirements:
  - name: chromium
    check: chromium --version || google-chrome --version
    message: Install it with `sudo apt install chromium` (Debian) or `sudo dnf install chromium` (Fedora). On Ubuntu, install Google Chrome.

input:
  type: object
  properties:
    url:
      type: string
      description: The page's address, with `http://` or `https://`.
    path:
      type: string
      pattern: \.[pP][nN][gG]$
      default: screenshot.png
      description: The PNG file to write. An existing one is replaced.
    selector:
      type: string
      minLength: 1
      description: A CSS selector. The picture waits until a match is visible.
    width: { type: integer, minimum: 1, maximum: 4096, default: 1280, description: The window's width in pixels. }
    height: { type: integer, minimum: 1, maximum: 4096, default: 720, description: The window's height in pixels. }
    wait_ms:
      type: integer
      minimum: 1
      maximum: 90000
      default: 30000
      description: How long the page and the selector may take.
  required: [url]
  additionalProperties: false

output:
  type: object
  properties:
    path: { type: string, description: The file that was written. }
    url: { type: string, description: The page's address after redirects. }
    title: { type: string }
    status: { type: integer, description: The page's HTTP status. An error page is photographed too. }
    blocked:
      type: array
      items: { type: string }
      description: Origins that the page asked for, and that were refused or out of reach.
  required: [path, url, title, status, blocked]

permissions: [network, fs-write, "exec:chromium", "exec:google-chrome"]
limits: { memory: 1GB, cpu: 1m, timeout: 2m }
