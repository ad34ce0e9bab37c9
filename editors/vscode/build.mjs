// Writes the extension as a `.vsix`, in the checkout or at the path that is given.
import { createWriteStream, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { ZipFile } from "yazl";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const read = (path) => readFileSync(here(path), "utf8");

const { version } = JSON.parse(read("../../package.json"));
const manifest = { ...JSON.parse(read("package.json")), version };
const { outputFiles } = await build({
  entryPoints: [here("src/extension.ts")],
  absWorkingDir: here("."),
  ...{ bundle: true, write: false, platform: "node", format: "cjs", target: "node20", external: ["vscode"] },
});

const XML = '<?xml version="1.0" encoding="utf-8"?>';
const TYPES = {
  json: "application/json",
  cjs: "text/javascript",
  md: "text/markdown",
  txt: "text/plain",
  vsixmanifest: "text/xml",
};
const files = {
  "[Content_Types].xml": `${XML}
<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
${Object.entries(TYPES)
  .map(([ending, type]) => `  <Default Extension=".${ending}" ContentType="${type}"/>`)
  .join("\n")}
</Types>`,
  "extension.vsixmanifest": `${XML}
<PackageManifest Version="2.0.0" xmlns="http://schemas.microsoft.com/developer/vsx-schema/2011">
  <Metadata>
    <Identity Language="en-US" Id="${manifest.name}" Version="${version}" Publisher="${manifest.publisher}"/>
    <DisplayName>${manifest.displayName}</DisplayName>
    <Description>${manifest.description}</Description>
  </Metadata>
  <Installation><InstallationTarget Id="Microsoft.VisualStudio.Code"/></Installation>
  <Dependencies/>
  <Assets><Asset Type="Microsoft.VisualStudio.Code.Manifest" Path="extension/package.json" Addressable="true"/></Assets>
</PackageManifest>`,
  "extension/package.json": JSON.stringify(manifest, null, 2),
  "extension/extension.cjs": outputFiles[0].text,
  "extension/README.md": read("../../docs/vscode.md"),
  "extension/LICENSE.txt": read("../../LICENSE"),
};

const zip = new ZipFile();
for (const [name, text] of Object.entries(files)) zip.addBuffer(Buffer.from(text), name, { mtime: new Date(2000, 0) });
zip.end();
const target = resolve(process.argv[2] ?? here(`../../skillcell-${version}.vsix`));
await pipeline(zip.outputStream, createWriteStream(target));
console.log(target);
