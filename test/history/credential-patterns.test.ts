// biome-ignore-all lint/suspicious/noTemplateCurlyInString: The texts are command lines and source code.

import { describe, expect, test } from "vitest";
import { shellWord } from "../../src/contract/shell-word.js";
import { CredentialRedactor } from "../../src/history/credentials.js";

const hide = (value) => new CredentialRedactor().hide(value);
const KEY = ["q7Lm2", "Xv9Rt", "4Bn8K", "c3Wd6"].join("");
const PASSWORD = "otter7x";
const lines = (text) => text.trim().split("\n");

/** `§` stands for a generated key, and `¶` for a short password. */
const WITH_CREDENTIALS = lines(String.raw`
OPENAI_KEY=§ STRIPE_KEY=§ run
GITHUB_PAT=¶ run
SECRET_KEY_BASE=¶ run
ENCRYPTION_KEY=¶ run
API_TOKEN_PROD=§ run
db_pass=¶ run
curl -H "DD-API-KEY: §" h
curl -H "xi-api-key:§" h
curl -H 'api_key: ¶' h
curl -H "Circle-Token: §" h
curl -H "JOB-TOKEN: §" h
curl -H "Ocp-Apim-Subscription-Key: §" h
curl -H "X-Auth-Key: ¶" h
curl -H "X-Auth: ¶" h
curl -H "X-RapidAPI-Key: §" h
curl -H "X-Functions-Key: §" h
curl -b 'session=¶' h
curl -s -u §: h
curl --oauth2-bearer ¶ h
curl -d "{\"api_key\": \"¶\"}" h
psql 'postgres://app:a#¶@db/app'
psql 'postgres://app:¶/b+c@db/app'
psql 'postgres://app:12/¶@db/app'
psql 'postgres://app:a@b#¶@db/app'
run 'app:¶@tcp(db:3306)/app'
run scott/¶@db:1521/orcl
run jdbc:oracle:thin:scott/¶@//db:1521/orcl
sqlplus scott/¶@orcl
run 'Server=db;Uid=sa;Pwd=¶;'
run 'Server=db;Password=a b&¶;Encrypt=yes'
run 'AccountName=a;AccountKey=§=='
c = Client(api_key = '¶')
new C({apiKey: "¶"})
new C({ stripeKey: "§" })
os.environ['API_TOKEN'] = '¶'
token: str = "¶"
source.setPassword("¶")
headers.set("X-Api-Key", "¶")
get(url, auth=("me", "¶"))
<password>¶</password>
password: ¶
api_key = ¶
login failed, password: ¶ was refused
CREATE USER a WITH PASSWORD '¶'
CREATE USER a IDENTIFIED BY '¶'
run --key §
aws configure set aws_secret_access_key ¶
npm config set //h/:_authToken ¶
pdftk a.pdf input_pw ¶ output b.pdf
echo ¶ | docker login -u a --password-stdin
gh auth login --with-token <<< ¶
gh secret set NAME --body ¶
kubectl create secret generic a --from-literal=b=¶
vault login ¶
net use Z: //h/s /user:me ¶
snowsql -u me -P ¶
nmcli dev wifi connect Home password ¶
load('a').security.workbookPassword = '¶'
htpasswd -bc .htpasswd admin ¶
htpasswd -nb admin ¶
redis-cli -h db AUTH ¶
twine upload -u me -p ¶ dist/a.whl
mc alias set local http://h:9000 admin ¶
ssh-keygen -t ed25519 -N '¶' -f id
lftp -u me,¶ h
sonar-scanner -Dsonar.login=¶
dotnet nuget push a.nupkg -k ¶
smtp.login('me@example.com', '¶')
PdfReader('a.pdf').decrypt('¶')
user = "me:¶"
machine h login me password §
https://h/services/T000/B000/§
https://h/api/webhooks/123456789012/§
https://h/bot123456:§/sendMessage
https://h/weather?appid=§
`);

const ORDINARY = lines(`
SORT_KEY=created_at CACHE_KEY=§ PUBLIC_KEY=§ SSH_KEY=~/.ssh/id_ed25519 run
curl -H "Idempotency-Key: §" -H "X-Request-Id: §" -b cookies.txt h
openssl req --key server2048.key; sort --key 2; aws s3api get-object --key logs/2024/a.txt
{"key":"§","sortKey":"name","issueKey":"APP-1234","nextPageToken":"§","max_tokens":4096}
http://localhost:3000/@scope/name http://localhost:8080/users/me@example.com
postgres://db:5432/app?user=me@example.com file://C:/Users/me@home/a
docker pull owner/image@sha256:12ab; npm i alias@npm:other@1.2.3; scp a/b me@host:22
git@github.com:owner/repo.git mailto:me@example.com
interface A { password: string; token: Token | undefined; secret?: boolean }
const token = await getToken(); const apiKey = config.apiKey; password = args.password
api_key = os.environ["API_KEY"]
connect({ password: password, token: session.token })
Unexpected token: expected a comma
Unexpected token '<' in JSON
print("Password: " + name + "!")
The password is required, and the token expires tomorrow.
set the password later; git config user.name Me; npm config set registry h
echo yes | npm login; echo "$TOKEN" | docker login --password-stdin; echo hello | wc
password: $PASSWORD
vault login -method=oidc; htpasswd -c .htpasswd admin; { password: this.#password, token: "<your token>" }
sk-learn-compatible-estimators task-0123456789abcdefghijklmn npm_config_registry_of_2024
commit 9c0e5c1a07c7fc8de2abba36599e1067c0b01234 and 01a2ca78-9c02-77ef-a9ac-90156d935e19
["token", "secret"] fields("password", "email")
PWD=/work; tests pass: 12, first_pass=1, compass: north
`);

const filled = (line) => line.replaceAll("§", KEY).replaceAll("¶", PASSWORD);

describe.for(WITH_CREDENTIALS)("%s", (line) => {
  test("loses its credential, also as a quoted argument, and a second pass changes nothing", () => {
    const hidden = hide(filled(line));
    expect(hidden + hide(`sh -c ${shellWord(filled(line))}`)).not.toMatch(new RegExp(`${KEY}|${PASSWORD}`));
    expect(hide(hidden)).toBe(hidden);
  });
});

test.for(ORDINARY)("%s stays as it is", (line) => expect(hide(filled(line))).toBe(filled(line)));

test.for([
  ...["sk-" + "ant-api03-", "sk-" + "proj-", "sk_" + "live_", "gh" + "p_", "github_" + "pat_", "gl" + "pat-"],
  ...["xo" + "xb-", "AI" + "za", "np" + "m_", "h" + "f_", "hv" + "s.", "ey" + "JhbGciOiJIUzI1NiJ9.eyJ"],
])("a token that starts with %s needs no name", (prefix) => {
  expect(hide(`run ${prefix}${KEY}${KEY}.`)).toBe("run <hidden>.");
});

test.for(["\n", "\\n"])("a private key with %j between its lines loses them all", (end) => {
  const edge = (word) => [`-----${word}`, "PRIVATE", "KEY-----"].join(" ");
  const around = (body) => [edge("BEGIN"), body, edge("END")].join(end);
  expect(hide(around(`${KEY}${end}${KEY}==`))).toBe(around("<hidden>"));
});

test.for([KEY, "Otter24!x", "0123abcd".repeat(4)])(
  "an unknown program's argument %s is hidden in a command, and not in other text",
  (word) => {
    expect(hide({ command: `tool -z '${word}' a` })).toEqual({ command: "tool -z '<hidden>' a" });
    expect(hide({ argv: ["tool", word] })).toEqual({ argv: ["tool", "<hidden>"] });
    expect(hide({ id: word })).toEqual({ id: word });
  },
);

test.for([
  "git show 9c0e5c1a07c7fc8de2abba36599e1067c0b01234 HEAD@{1} HEAD^2",
  "run Q3-2024_Financial-Report_Final ConvertUtf8ToBase64String 2024-01-02T03:04:05Z Report2024*.pdf",
  "run 01a2ca78-9c02-77ef-a9ac-90156d935e19 Sheet1!A1 Name@18 My%20File1",
])("the command `%s` stays as it is", (command) => expect(hide({ command })).toEqual({ command }));

test("a generated part of a URL's path is hidden in a command", () => {
  expect(hide({ command: `curl https://h/v2/${KEY}/a` })).toEqual({ command: "curl https://h/v2/<hidden>/a" });
});

test("a setting loses only its value", () => {
  expect(hide("db:\n  user: app\n  password: otter\n  port: 5432")).toBe(
    "db:\n  user: app\n  password: <hidden>\n  port: 5432",
  );
});

test.for([
  [
    { "X-Auth-Key": "a", "X-Auth": "b" },
    { "X-Auth-Key": "<hidden>", "X-Auth": "<hidden>" },
  ],
  [
    { password: 1234, pin: 987654 },
    { password: "<hidden>", pin: "<hidden>" },
  ],
  [{ auth: { user: "me", pass: PASSWORD } }, { auth: { user: "me", pass: "<hidden>" } }],
  [
    ["aws", "configure", "set", "aws_secret_access_key", "a"],
    ["aws", "configure", "set", "aws_secret_access_key", "<hidden>"],
  ],
  [
    ["pdftk", "a.pdf", "input_pw", "a"],
    ["pdftk", "a.pdf", "input_pw", "<hidden>"],
  ],
  [{ token: 5, pin: 4, pass: 12, auth: "basic", key: KEY, idempotencyKey: KEY }],
])("the data %j is stored as it should be", ([data, stored = data]) => expect(hide(data)).toEqual(stored));

test.for([
  ...["a", "a ", "a:", "a/", "a@", "a://b:", "a:b@", "key: ", "key = ", "key='", 'key="\\', "key ", "-", " ", "\\"],
  ...[
    "echo a |",
    "set a ",
    "sk-",
    "eyJ",
    "htpasswd -b ",
    "login(",
    " eyJaaaaaaaa",
    "<a>",
    "('a',",
    ";Pwd=",
    "-stdin <",
    "PRIVATE KEY-----\n",
  ],
])("a long run of %j takes linear time", (unit) => {
  const text = `key @ | <<< </ auth "a": set identified ${unit.repeat(400_000 / unit.length)}`;
  const started = performance.now();
  hide({ command: text });
  new CredentialRedactor().addFile(text);
  expect(performance.now() - started).toBeLessThan(4000);
});

describe("a secret file's value", () => {
  const utf16 = (text) => Buffer.from(text, "utf16le");

  test.for([
    ["in quotes before a comment", "A='otter-word'  # it's mine", "otter-word"],
    ["in backticks", "A=`otter-word`", "otter-word"],
    ["before a comment with no space", "A=otter-word#mine", "otter-word"],
    ["with escapes", String.raw`A="otter\$wo\"rd" # mine`, 'otter$wo"rd'],
    ["on several lines", 'A="otter-first\notter-last" # mine', "otter-first otter-last"],
    ["after a byte-order mark", "\uFEFFA=otter-word", "otter-word"],
    ["in UTF-16", utf16("\uFEFFA=otter-word\r\nB=1\r\n"), "otter-word"],
    ["in big-endian UTF-16", utf16("\uFEFFA=otter-word\n").swap16(), "otter-word"],
    ["in UTF-16 with no mark", utf16("A=otter-word\n"), "otter-word"],
    ["in Latin-1", Buffer.from("A=otter-wörd\n", "latin1"), "otter-wörd"],
  ])("is hidden %s", ([, content, printed]) => {
    const redactor = new CredentialRedactor();
    redactor.addFile(Buffer.from(content));
    expect(redactor.hide(`got ${printed}, mine`)).toMatch(/^got <hidden>(?: <hidden>)?, mine$/);
  });
});
