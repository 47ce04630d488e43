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

/** JSON gets a space after each comma and colon, so that it can wrap. @param {unknown} value */
export function asText(value) {
  if (typeof value === "string") return value;
  return JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_, comma) => comma && ", ");
}

/** A query or a tool's arguments, with a line for each key and each stage of a pipeline. @param {unknown} value */
export function asLines(value) {
  if (!value || typeof value !== "object") return asText(value);
  const lines = Object.entries(value).map(([key, item]) =>
    Array.isArray(item) && typeof item[0] === "object"
      ? [`${key}:`, ...item.map(asText)].join("\n  ")
      : `${key}: ${asText(item)}`,
  );
  return lines.join("\n");
}

/** `email_to` becomes "Email to". @param {string} name */
export function words(name) {
  return name.replace(/[_.]/g, " ").replace(/^./, (first) => first.toUpperCase());
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
