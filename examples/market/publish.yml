name: Publish the skill
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  publish:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          registry-url: ${{ vars.SKILLS_REGISTRY }}
      - name: Install Skillcell
        env:
          PACKED: ${{ vars.SKILLCELL_PACKAGE }}
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          npm install --global --userconfig /dev/null "$PACKED"
      - name: Check that the tag names the skill's version
        run: test "v$(skillcell info . --json | jq -r .version)" = "$GITHUB_REF_NAME"
      - name: Test, sign and publish
        env:
          NODE_AUTH_TOKEN: ${{ secrets.SKILLS_REGISTRY_TOKEN }}
          SIGNING_KEY: ${{ secrets.SKILLS_SIGNING_KEY }}
          SKILLCELL_KEY_PASSPHRASE: ${{ secrets.SKILLS_KEY_PASSPHRASE }}
        run: |
          umask 077
          printf '%s\n' "$SIGNING_KEY" > "$RUNNER_TEMP/signing.pem"
          skillcell publish . --yes --key "$RUNNER_TEMP/signing.pem"
