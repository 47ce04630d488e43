// What the host has said of its assistant. docs/embedding.md lists the attributes.

import { h, icon } from "../dom.js";

export const BRANDING = ["assistant-name", "logo", "greeting", "suggestions", "heading"];

/** Changes with any of them. @param {HTMLElement} host */
export function brandingOf(host) {
  return BRANDING.map((name) => host.getAttribute(name));
}

/** A logo that can't be loaded gives way to the usual sign. @param {HTMLElement} host */
export function avatar(host) {
  const usual = h("span", { class: "avatar" }, icon("spark"));
  const src = host.getAttribute("logo");
  if (!src) return usual;
  const logo = h("img", { class: "avatar", src, alt: "" });
  logo.addEventListener("error", () => logo.replaceWith(usual));
  return logo;
}

/** Who speaks, if the host has given it a name. @param {HTMLElement} host */
export function byline(host) {
  const name = host.getAttribute("assistant-name");
  return name ? [avatar(host), h("span", {}, name)] : [];
}
