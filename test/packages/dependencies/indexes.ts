import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { create } from "tar";
import { ZipFile } from "yazl";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";

const digest = (kind, bytes, encoding) => createHash(kind).update(bytes).digest(encoding);

function zip(files) {
  const archive = new ZipFile();
  for (const [name, text] of Object.entries<string>(files)) archive.addBuffer(Buffer.from(text), name);
  archive.end();
  return buffer(archive.outputStream);
}

/** A Python index on loopback. Each module has a `VERSION`, and a `main` that prints it. */
export async function pythonIndex() {
  const [files, pythons] = [new Map(), new Map()];
  const { origin, requests } = await serve(({ url }, response) => {
    if (files.has(url.slice(1))) return response.end(files.get(url.slice(1)));
    const links = [...files]
      .filter(([file]) => file.startsWith(`${url.split("/")[2]}-`))
      .map(
        ([file, bytes]) =>
          `<a href="/${file}#sha256=${digest("sha256", bytes, "hex")}"${pythons.get(file) ?? ""}>${file}</a>`,
      );
    response.writeHead(links.length > 0 ? 200 : 404, { "content-type": "text/html" }).end(links.join("\n"));
  });
  async function publish(name, version, { metadata = "", tag = "py3-none-any", code = "", python = "" } = {}) {
    const info = `${name}-${version}.dist-info`;
    const bytes = await zip({
      [`${name}.py`]: `VERSION = "${version}"\ndef main(): print("${name}", VERSION)\n${code}`,
      [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n${metadata}\n`,
      [`${info}/WHEEL`]: `Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: ${tag}\n`,
      [`${info}/entry_points.txt`]: `[console_scripts]\n${name} = ${name}:main\n`,
      [`${info}/RECORD`]: "",
    });
    files.set(`${name}-${version}-${tag}.whl`, bytes);
    if (python) pythons.set(`${name}-${version}-${tag}.whl`, ` data-requires-python="${python}"`);
    return `sha256:${digest("sha256", bytes, "hex")}`;
  }
  const publishSource = async (name, setup) =>
    files.set(`${name}-1.0.zip`, await zip({ [`${name}-1.0/setup.py`]: setup }));
  const env = {
    PIP_INDEX_URL: `${origin}/simple`,
    PIP_EXTRA_INDEX_URL: "",
    PIP_FIND_LINKS: "",
    PIP_CONFIG_FILE: "/dev/null",
  };
  return { origin, requests, env, publish, publishSource };
}

/** An npm registry on loopback. Each package is an ES module whose default export is its version. */
export async function npmRegistry() {
  const [packages, archives, shelf] = [{}, {}, new World()];
  const { origin, requests } = await serve(({ url }, response) => {
    const name = decodeURIComponent(url.slice(1));
    if (archives[url]) return response.end(archives[url]);
    if (!packages[name]) return response.writeHead(404).end("{}");
    const versions = packages[name];
    response.end(JSON.stringify({ name, versions, "dist-tags": { latest: Object.keys(versions).at(-1) } }));
  });
  function publish(name, version, more = {}, files = {}) {
    const manifest = { name, version, type: "module", main: "index.js", ...more };
    const folder = `${name}-${version}`;
    const all = { "package.json": manifest, "index.js": `export default "${version}"`, ...files };
    shelf.write(Object.fromEntries(Object.entries(all).map(([path, text]) => [`${folder}/package/${path}`, text])));
    const onWriteEntry = (entry) => {
      if (entry.path.includes("/bin/")) entry.stat.mode |= 0o755;
    };
    create({ sync: true, gzip: true, cwd: shelf.path(folder), file: shelf.path("a.tgz"), onWriteEntry }, ["package"]);
    const [path, bytes] = [`/${name}/-/${name.split("/").at(-1)}-${version}.tgz`, readFileSync(shelf.path("a.tgz"))];
    archives[path] = bytes;
    const dist = { tarball: origin + path, integrity: `sha512-${digest("sha512", bytes, "base64")}` };
    packages[name] = { ...packages[name], [version]: { ...manifest, dist } };
  }
  return { origin, requests, publish, env: { npm_config_registry: `${origin}/` } };
}
