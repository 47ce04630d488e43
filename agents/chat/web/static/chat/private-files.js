// A file opens only with its member's token, which neither an <img> nor a link can send.

/** @import { Api } from "./api.js" */
import { SERVER } from "./api.js";
import { saveAs } from "./dom.js";

const PICTURE = /\.(png|jpe?g|gif|webp)$/i;
const DOUBLE_CLICK_MS = 500;

/** The paths being fetched, so that a double click saves one copy. @type {Set<string>} */
const opening = new Set();

/** The browser may know the server by another name than the worker does. @param {string} url */
export function pathOf(url) {
  return url.slice(url.lastIndexOf("/d/"));
}

/**
 * An address that works once, and a chart's points. A blob's would do, but a host's Content-Security-Policy need not allow those in an <img>.
 * @param {Api} api @param {string} path
 */
export async function pictureAt(api, path) {
  const { ticket, chart } = await (await api.send("POST", path)).json();
  return { address: `${SERVER}${path}?once=${ticket}`, chart };
}

/** Shows a picture in a new tab, and saves anything else. @param {Api} api @param {string} path */
export async function openFile(api, path) {
  if (opening.has(path)) return;
  opening.add(path);
  try {
    // A browser that blocks the tab, because the click is too long ago, gets the picture as a download.
    const tab = PICTURE.test(path) && window.open((await pictureAt(api, path)).address, "_blank");
    if (tab) tab.opener = null;
    else await save(api, path);
  } finally {
    setTimeout(() => opening.delete(path), DOUBLE_CLICK_MS);
  }
}

/** @param {Api} api @param {string} path */
export async function save(api, path) {
  const bytes = await (await api.send("GET", path)).blob();
  saveAs(decodeURIComponent(path.slice(path.lastIndexOf("/") + 1)), bytes);
}
