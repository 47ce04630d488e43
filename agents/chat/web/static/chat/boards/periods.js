import { day } from "../format.js";
import { locale, t } from "../i18n.js";

const DAY_MS = 86_400_000;

/** The words that the server reads, each with the member's. @returns {[string, string][]} */
export function periods() {
  return [
    ["today", t("Today")],
    ["yesterday", t("Yesterday")],
    ["so far this week", t("This week so far")],
    ["last week", t("Last week")],
    ["the past 30 days", t("The past 30 days")],
    ["so far this month", t("This month so far")],
    ["last month", t("Last month")],
    ["so far this quarter", t("This quarter so far")],
    ["last quarter", t("Last quarter")],
    ["the past 12 months", t("The past 12 months")],
    ["so far this year", t("This year so far")],
    ["last year", t("Last year")],
  ];
}

/** @param {string} date @param {number} days */
export function moved(date, days) {
  return new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
}

/** `end` is the day after the last. @param {string | null | undefined} start @param {string | null | undefined} end */
export function span(start, end) {
  if (start && end) {
    const format = new Intl.DateTimeFormat(locale(), { dateStyle: "medium", timeZone: "UTC" });
    return format.formatRange(new Date(start), new Date(moved(end, -1)));
  }
  if (start) return t("From {day}", { day: day(start) });
  return end ? t("Up to {day}", { day: day(moved(end, -1)) }) : "";
}
