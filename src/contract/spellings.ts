/**
 * A value has three Base64 forms, depending on its offset. Each is trimmed to the characters that surrounding bytes do
 * not affect.
 */
function base64Spellings(value: string): string[] {
  return [0, 1, 2].map((shift) => {
    const bytes = Buffer.concat([Buffer.alloc(shift), Buffer.from(value)]);
    return bytes.toString("base64").slice(Math.ceil((shift * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
}

/** The encoded forms in which a value may appear: JSON, percent-encoding and Base64. */
export function spellingsOf(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const whole = Buffer.from(value).toString("base64").replace(/=+$/, "");
  const parts = base64Spellings(value).filter((each) => each.length >= 8);
  return [json, json.replaceAll("/", "\\/"), encodeURIComponent(value.toWellFormed()), whole, ...parts];
}
