/** @import { Api } from "../api.js" */
/** @import { Data, Profile } from "../types.js" */

import { button, fill, h, iconButton, note } from "../dom.js";
import { moment, number } from "../format.js";
import { said, t } from "../i18n.js";
import { everyInWords, ruleOf, standingOf, valuesOf, watchedIn } from "./alert-wording.js";
import { confirm, Dialog, listOf } from "./dialog.js";

/** @typedef {{frame: HTMLElement, api: Api, profile: Profile}} Place */

const INTERVALS = [5, 15, 60, 360, 1440];
const USUAL_INTERVAL = 60;
/** How often an open list looks for a new alert's first check. */
const REFRESH_MS = 1500;

/** Asks for a threshold. @param {Place} place @param {{title: string, metric: Data}} watched `metric` is a body for `metrics/query`. */
export function setAlert(place, { title, metric }) {
  const dialog = new Dialog(place, t("Set an alert"));
  const name = h("input", { value: title.slice(0, 80), maxlength: 80, dir: "auto" });
  const direction = h(
    "select",
    {},
    new Option(t("Goes above"), "above"),
    new Option(t("Goes below"), "below"),
  );
  const threshold = h("input", { type: "number", step: "any", required: true });
  const every = h(
    "select",
    {},
    ...INTERVALS.map((each) => new Option(everyInWords(each), String(each), false, each === USUAL_INTERVAL)),
  );
  const addresses = h("input", { type: "email", multiple: true });
  // Chromium ignores a `value` attribute that is set after `multiple`.
  addresses.value = place.profile.email;
  const present = h("p", { class: "hint", role: "status" });

  /** @param {Event} [event] */
  function save(event) {
    event?.preventDefault();
    if (!form.reportValidity()) return;
    const alert = {
      title: name.value,
      metric,
      [direction.value]: threshold.valueAsNumber,
      every_minutes: Number(every.value),
      email_to: addresses.value.split(/[\s,]+/).filter(Boolean),
    };
    dialog.finish(() => place.api.call("POST", "alerts", alert).then(() => showAlerts(place)));
  }

  const form = h(
    "form",
    { class: "stack", submit: save },
    h("div", { class: "definitions" }, h("strong", {}, watchedIn(metric)), present),
    metric.end && note(t("Its dates are fixed, so it won't move on to later ones."), "warn"),
    h("div", { class: "pair" }, field(t("Tell me when it"), direction), field(t("Threshold"), threshold)),
    field(t("Check"), every),
    field(t("Email to"), addresses),
    field(t("Name"), name),
    h(
      "p",
      { class: "hint" },
      t("You get one email when it crosses, and another only after it has recovered."),
    ),
    h("button", { hidden: true }), // Lets Enter submit it.
  );
  dialog.show(form);
  dialog.offer(
    button(t("Cancel"), () => dialog.element.close()),
    button(t("Set the alert"), save, "primary"),
  );
  if (!metric.grain && !metric.by?.length) showPresentValue(place.api, metric, present);
}

/** @param {string} label @param {HTMLElement} input */
function field(label, input) {
  return h("label", { class: "field" }, label, input);
}

/** It only helps to choose a threshold, so the form works without it. @param {Api} api @param {Data} metric @param {HTMLElement} line */
async function showPresentValue(api, metric, line) {
  const read = await Promise.all([api.call("POST", "metrics/query", metric), api.get("metrics")]).catch(
    () => null,
  );
  if (!read) return;
  const [{ rows }, { results }] = read;
  const unit = results.find((/** @type {Data} */ each) => each.name === metric.metrics[0])?.unit;
  fill(line, t("Now: {value}", { value: number(rows[0]?.[0], unit) }));
}

/** @param {Place} place */
export function showAlerts(place) {
  const { api, profile } = place;
  const dialog = new Dialog(place, t("Alerts"), "wide");
  let drawn = "";

  /** @param {Data} alert */
  function row(alert) {
    const { title, owner } = alert;
    const path = `alerts/${alert.id}`;
    const paused = alert.status === "paused";
    const [standing, kind] = standingOf(alert);
    /** @param {MouseEvent} [event] */
    const toggle = (event) =>
      (event?.detail ?? 0) < 2 &&
      dialog.attempt(() => api.call("PATCH", path, { paused: !paused }).then(load));
    const remove = () =>
      confirm(place, t("Delete this alert?"), title, t("Delete"), () => api.call("DELETE", path).then(load));
    const sentTo = alert.email_to.length
      ? t("Emails {addresses}", { addresses: alert.email_to.join(", ") })
      : t("Emails nobody");
    const details = [
      everyInWords(alert.every_minutes),
      sentTo,
      owner !== profile.email && t("Set by {owner}", { owner }),
    ];
    const trouble = alert.paused_because || alert.error;
    return h(
      "li",
      { class: "alert" },
      h(
        "div",
        {},
        h("p", {}, h("strong", { dir: "auto" }, title), h("span", { class: `badge ${kind}` }, standing)),
        h("p", {}, ruleOf(alert)),
        alert.values.length > 0 && h("p", {}, valuesOf(alert)),
        trouble && note(said(trouble), "warn"),
        h("p", { class: "hint" }, details.filter(Boolean).join(" · ")),
      ),
      h(
        "div",
        { class: "actions" },
        button(paused ? t("Resume") : t("Pause"), toggle, "quiet"),
        button(t("History"), () => showFirings(place, alert), "quiet"),
        iconButton("trash", t("Delete {name}", { name: title }), remove),
      ),
    );
  }

  async function load() {
    const { results } = await api.get("alerts?limit=500");
    // Drawing it again would take the focus away, so an unchanged list stays.
    const shown = JSON.stringify(results.map((/** @type {Data} */ each) => ({ ...each, next_due_at: null })));
    if (shown === drawn) return;
    drawn = shown;
    const none = t(
      "No alerts yet. Set one on a board's tile, or ask in the chat, as in “Tell me if yesterday's sales fall below 100”.",
    );
    dialog.show(listOf(results.map(row), none));
    // A new one is checked within moments.
    if (results.some(isAboutToBeChecked)) awaitFirstCheck();
  }

  function awaitFirstCheck() {
    const before = drawn;
    setTimeout(async () => {
      if (!dialog.element.isConnected || drawn !== before) return;
      await load().catch(() => {});
      if (drawn === before) awaitFirstCheck();
    }, REFRESH_MS);
  }

  dialog.attempt(load);
}

/** @param {Data} alert */
function isAboutToBeChecked({ status, state }) {
  return status === "active" && state === "unchecked";
}

/** @param {Place} place @param {Data} alert */
function showFirings(place, alert) {
  const dialog = new Dialog(place, t("What this alert has told"));

  /** @param {Data} firing */
  function row({ at, text, delivery }) {
    /** @type {Record<string, string>} */
    const endings = {
      done: t("Emailed"),
      failed: t("Not delivered"),
      unknown: t("May not have been delivered"),
    };
    const sent = delivery && (endings[delivery.status] ?? t("Being delivered"));
    const about = [moment(at), sent, delivery?.error].filter(Boolean).join(" · ");
    return h("li", {}, h("div", {}, h("p", { class: "hint" }, about), h("p", { lang: "en" }, text)));
  }

  dialog.attempt(async () => {
    const { results } = await place.api.get(`alerts/${alert.id}/firings?limit=50`);
    dialog.show(listOf(results.map(row), t("It has had nothing to tell yet.")));
  });
}
