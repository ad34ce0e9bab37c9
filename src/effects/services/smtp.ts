import { Socket } from "node:net";
import { createTransport } from "nodemailer";
import type { Cancellation } from "../../contract/cancellation.js";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import type { EffectScope } from "../operation.js";
import type { EmailSettings, Mail } from "./mail.js";

/**
 * Requires TLS for a remote login. Otherwise the password is sent in clear text when a server offers no STARTTLS, or an
 * attacker strips the offer.
 */
export function withTlsForLogin(written: string): string {
  const url = new URL(written);
  const isLocal = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/i.test(url.hostname);
  if (url.protocol !== "smtp:" || url.password === "" || isLocal || url.searchParams.has("requireTLS")) return written;
  url.searchParams.set("requireTLS", "true");
  return url.href;
}

export async function sendOverSmtp(
  url: string,
  mail: Mail,
  settings: EmailSettings,
  scope: EffectScope,
  lifetime: Cancellation,
): Promise<unknown> {
  // The socket is created here, so that the end of the call can abort the sending.
  const socket = new Socket();
  const unwatch = lifetime.watch(() => socket.destroy());
  socket.on("connect", () => lifetime.reason && socket.destroy());
  const { skill, runId } = scope.services.call;
  try {
    const transport = createTransport({
      url: withTlsForLogin(url),
      socket,
      disableFileAccess: true,
      disableUrlAccess: true,
    });
    const headers = { "X-Skill-ID": skill, "X-Skill-Run": runId };
    const sent = await transport.sendMail({ ...mail, from: settings.from, headers });
    return { id: sent.messageId, accepted: sent.accepted, rejected: sent.rejected };
  } catch (error) {
    const { responseCode: status } = error as { responseCode?: number };
    // Nodemailer replaces the code of a TLS error, so only the message tells that the certificate was refused.
    const isUntrusted = status === undefined && /certificate/i.test(messageOf(error));
    throw new SkillcellError("unavailable", `The mail was not sent: ${scope.hide(messageOf(error))}.`, {
      hint: isUntrusted
        ? `Check the host in \`${settings.smtp.env}\`. For a private certificate authority, set \`NODE_EXTRA_CA_CERTS\`.`
        : `Check \`${settings.smtp.env}\` and \`services.email.from\`.`,
      retryable: status === undefined ? !isUntrusted : status < 500,
      details: { status },
    });
  } finally {
    unwatch();
  }
}
