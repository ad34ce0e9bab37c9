import type { Cancellation } from "../../contract/cancellation.js";
import { SkillcellError } from "../../contract/errors.js";
import { formatDuration, formatSize, MB } from "../../contract/units.js";
import type { Config } from "../../policy/config.js";
import { smtpUrlIn } from "../../policy/credentials.js";
import { denial } from "../../policy/grant.js";
import type { EffectScope, Operation } from "../operation.js";
import { type EmailSettings, isListed, type Mail, readMail } from "./mail.js";

const HOUR_MS = 3600e3;
const DEFAULTS = { maxSize: MB, perHour: 20 };

export function notSent(mail: Mail): { id: string; accepted: string[]; rejected: string[] } {
  return { id: "", accepted: recipientsOf(mail), rejected: [] };
}

const recipientsOf = ({ to, cc, bcc }: Mail): string[] => [...to, ...cc, ...bcc].map(({ address }) => address);

function notConfigured({ file }: Config): SkillcellError {
  const lines = ["smtp: { env: SMTP_URL }", "from: bot@example.com", 'recipients: ["*@example.com"]'];
  return new SkillcellError("requirement_missing", "The service `email` is not configured.", {
    hint: `Add this to \`${file}\`:\nservices:\n  email:\n    ${lines.join("\n    ")}`,
  });
}

/**
 * All skills and processes of one home folder share the count. Every attempt counts, because a failed one may still
 * have been delivered.
 */
function countMail({ cache, config }: EffectScope, perHour: number): void {
  cache.update("services", "email", (stored = "[]") => {
    const now = Date.now();
    const times = (JSON.parse(stored) as number[]).filter((time) => time > now - HOUR_MS);
    if (times.length < perHour) return { value: JSON.stringify([...times, now]), ttlMs: HOUR_MS };
    const retryAfterMs = (times.at(-perHour) ?? now) + HOUR_MS - now;
    throw new SkillcellError("quota_exceeded", `At most ${perHour} mails may be sent in an hour.`, {
      hint: `Wait ${formatDuration(retryAfterMs)}, or raise \`services.email.perHour\` in \`${config.file}\`.`,
      retryable: true,
      details: { retryAfterMs },
    });
  });
}

async function deliver(
  mail: Mail,
  settings: EmailSettings,
  scope: EffectScope,
  lifetime: Cancellation,
): Promise<unknown> {
  const url = smtpUrlIn(settings.smtp.env);
  const { sendOverSmtp } = await import("./smtp.js");
  lifetime.throwIfCancelled();
  countMail(scope, settings.perHour ?? DEFAULTS.perHour);
  return sendOverSmtp(url, mail, settings, scope, lifetime);
}

/**
 * Checks a mail and returns the operation that sends it. A test ignores the user's settings, so that it behaves the
 * same on every machine.
 */
export function sendEmail(input: unknown, scope: EffectScope, lifetime: Cancellation): Operation {
  const { config, isMocked, log } = scope;
  const mail = readMail(input);
  const settings = isMocked ? undefined : config.services?.email;
  const recipients = recipientsOf(mail);
  const unlisted = settings && recipients.find((address) => !isListed(address, settings.recipients));
  if (unlisted) {
    const hint = `Add it to \`services.email.recipients\` in \`${config.file}\`.`;
    throw denial(
      { kind: "service", target: "email" },
      `mail \`${unlisted}\``,
      "that is not an allowed recipient",
      hint,
    );
  }
  const bytes = Buffer.byteLength(mail.subject + (mail.text ?? "") + (mail.html ?? ""));
  const { maxSize = DEFAULTS.maxSize } = settings ?? {};
  if (bytes > maxSize) {
    throw new SkillcellError("invalid_input", `The mail is larger than ${formatSize(maxSize)}.`, {
      hint: `Send less, or raise \`services.email.maxSize\` in \`${config.file}\`.`,
    });
  }
  return {
    effect: { type: "email.send", target: recipients.join(", "), subject: mail.subject, bytes },
    run: () => (settings ? deliver(mail, settings, scope, lifetime) : Promise.reject(notConfigured(config))),
    pretend() {
      if (!settings)
        log({ level: "warn", message: "A real run would fail, since `services.email` is not configured." });
      return notSent(mail);
    },
  };
}
