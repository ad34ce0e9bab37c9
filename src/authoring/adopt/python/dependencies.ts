import type { Guess } from "../model.js";
import type { ForeignImport } from "./imports.js";

/** Modules that PyPI has under another name. The longest match counts. */
const PACKAGES = new Map(
  `attr=attrs Bio=biopython bs4=beautifulsoup4 cairo=pycairo Crypto=pycryptodome Cryptodome=pycryptodomex
  cv2=opencv-python-headless dateutil=python-dateutil discord=discord.py dns=dnspython docx=python-docx
  dotenv=python-dotenv faiss=faiss-cpu ffmpeg=ffmpeg-python fitz=pymupdf frontmatter=python-frontmatter git=gitpython
  github=pygithub gitlab=python-gitlab google.auth=google-auth google.genai=google-genai
  google.generativeai=google-generativeai google.oauth2=google-auth google.protobuf=protobuf
  googleapiclient=google-api-python-client grpc=grpcio jose=python-jose jwt=pyjwt Levenshtein=levenshtein
  magic=python-magic markdown_it=markdown-it-py mpl_toolkits=matplotlib MySQLdb=mysqlclient odf=odfpy
  OpenSSL=pyopenssl pdfminer=pdfminer.six PIL=pillow pkg_resources=setuptools pptx=python-pptx
  psycopg2=psycopg2-binary readability=readability-lxml ruamel.yaml=ruamel.yaml serial=pyserial skimage=scikit-image
  sklearn=scikit-learn slugify=python-slugify socks=pysocks telegram=python-telegram-bot usb=pyusb
  websocket=websocket-client whisper=openai-whisper yaml=pyyaml zmq=pyzmq`
    .split(/\s+/)
    .map((pair) => pair.split("=") as [string, string]),
);
const NAMESPACE = /^(?:google\.cloud|azure\.(?:storage|ai|mgmt|keyvault)|azure)\.\w+/;

function packageOf(module: string): string {
  const [top = "", second] = module.split(".");
  const name = PACKAGES.get(`${top}.${second}`) ?? PACKAGES.get(top);
  return name ?? (NAMESPACE.exec(module)?.[0] ?? top).toLowerCase().replace(/[._]/g, "-");
}

/** `declared` names the file or block that lists the script's packages already. The runner installs those. */
export function guessDependencies(
  imports: ForeignImport[],
  declared: string | undefined,
): { dependencies: Guess[]; notes: string[] } {
  if (imports.length === 0) return { dependencies: [], notes: [] };
  if (declared) return { dependencies: [], notes: [`Its packages come from ${declared}.`] };
  const found = new Map<string, ForeignImport>();
  for (const each of imports) {
    const name = packageOf(each.module);
    if (/^[a-z0-9][\w.-]*$/.test(name) && (found.get(name)?.isOptional ?? true)) found.set(name, each);
  }
  const dependencies: Guess[] = [];
  const notes: string[] = [];
  for (const [value, { module, at, isOptional }] of found) {
    const evidence = `${at} imports \`${module}\``;
    if (isOptional) notes.push(`Left out: the package \`${value}\`. ${evidence}, and goes on without it.`);
    else dependencies.push({ value, evidence });
  }
  return { dependencies, notes };
}
