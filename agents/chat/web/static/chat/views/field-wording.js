// A tool's arguments in a customer's words: labels without code, and values as people write them.

/** @import { Schema } from "../types.js" */
import { locale, said, t } from "../i18n.js";
import { momentIn } from "../zones.js";

const MOMENT = /^\d{4}-\d\d-\d\dT\d\d:\d\d[\d:.]*(Z|[+-]\d\d:\d\d)$/;
const DATE = /^\d{4}-\d\d-\d\d$/;

/** @param {string} name */
function wordsIn(name) {
  return name
    .replace(/([a-z0-9])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[\s_.-]+/)
    .filter(Boolean);
}

/** `job_id` is "Job", and `totalCents` "Total". @param {string} name @param {Schema} [schema] */
export function labelOf(name, schema = {}) {
  const words = wordsIn(name);
  // Frameworks make a title from the name, which says no more than the name does.
  const title = wordsIn(schema.title ?? name);
  // Cents are shown as an amount, so a title that says "in cents" would mislead.
  const namesCents = words.at(-1) === "cents" && /cent|pence/i.test(schema.title ?? "");
  if (schema.title && title.join() !== words.join() && !namesCents) return said(schema.title);
  if (words.length > 1 && ["id", "cents"].includes(words.at(-1) ?? "")) words.pop();
  const label = words
    .join(" ")
    .replace(/^id$/, "reference")
    .replace(/\burl\b/, "address");
  return ownLabels().get(label) ?? label.replace(/^./, (first) => first.toUpperCase());
}

/** Those of Descant's own tools. */
function ownLabels() {
  const labels = {
    to: t("To"),
    subject: t("Subject"),
    body: t("Body"),
    text: t("Text"),
    title: t("Title"),
    prompt: t("Prompt"),
    condition: t("Condition"),
    timezone: t("Timezone"),
    attachments: t("Attachments"),
    metric: t("Metric"),
    period: t("Period"),
    above: t("Goes above"),
    below: t("Goes below"),
    "every minutes": t("Minutes between checks"),
    "email to": t("Email to"),
  };
  return new Map(Object.entries(labels));
}

/** @param {string} name @param {unknown} value */
export function isCents(name, value) {
  return wordsIn(name).at(-1) === "cents" && Number.isInteger(value ?? 0);
}

/** @param {unknown} value */
export function isMoment(value) {
  return typeof value === "string" && MOMENT.test(value) && !Number.isNaN(Date.parse(value));
}

/** A browser rounds a whole number beyond 2⁵³, such as a 64-bit id, as it reads it. @param {unknown} value @returns {boolean} */
export function holdsRounded(value) {
  if (typeof value === "object" && value !== null) return Object.values(value).some(holdsRounded);
  return Number.isInteger(value) && !Number.isSafeInteger(value);
}

/** @param {unknown} value @returns {value is Record<string, unknown>} */
export function isRecord(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** @param {string} name @param {unknown} value @param {string} zone @returns {string} */
export function inWords(name, value, zone) {
  if (value == null || value === "") return t("None");
  if (typeof value === "boolean") return value ? t("Yes") : t("No");
  if (typeof value === "number" && holdsRounded(value)) return `${String(BigInt(value)).slice(0, 14)}…`;
  if (isCents(name, value))
    return (Number(value) / 100).toLocaleString(locale(), { minimumFractionDigits: 2 });
  if (isMoment(value)) return momentIn(String(value), zone);
  if (typeof value === "string" && DATE.test(value) && !Number.isNaN(Date.parse(value))) {
    return new Date(value).toLocaleDateString(locale(), { dateStyle: "full", timeZone: "UTC" });
  }
  if (Array.isArray(value)) {
    return (
      value.map((item) => inWords(name, item, zone)).join(value.some(isRecord) ? "\n" : ", ") || t("None")
    );
  }
  if (!isRecord(value)) return String(value);
  return Object.entries(value)
    .map(([key, item]) => `${labelOf(key)}: ${inWords(key, item, zone)}`)
    .join(" · ");
}
