/** @param {number} amount @param {string} noun */
export function counted(amount, noun) {
  return `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} ms */
export function duration(ms) {
  return ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** @param {number} bytes */
export function size(bytes) {
  return bytes < 2 ** 20 ? `${Math.ceil(bytes / 2 ** 10)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

/** @param {string} iso */
export function moment(iso) {
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {unknown} value @param {number} [indent] */
export function asText(value, indent) {
  return typeof value === "string" ? value : JSON.stringify(value, null, indent);
}

/** `email_to` becomes "Email to". @param {string} name */
export function words(name) {
  return name.replace(/[_.]/g, " ").replace(/^./, (first) => first.toUpperCase());
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
