// The page at `/`, which hosts the element as any other product would.

/** @import { DescantChat } from "./descant-chat.js" */
import { ApiError, fetchToken } from "./api.js";
import { recall, remember } from "./stored.js";

const chat = /** @type {DescantChat | null} */ (document.querySelector("descant-chat"));
const account = document.querySelector("form.account");

/** @param {string} theme */
function wear(theme) {
  for (const element of [document.documentElement, chat]) element?.setAttribute("theme", theme);
}

wear(recall("localStorage", "theme") || "auto");

document.querySelector("#theme")?.addEventListener("click", () => {
  const worn = document.documentElement.getAttribute("theme");
  const dark = worn === "auto" ? matchMedia("(prefers-color-scheme: dark)").matches : worn === "dark";
  remember("localStorage", "theme", dark ? "light" : "dark");
  wear(dark ? "light" : "dark");
});

if (chat && account instanceof HTMLFormElement) {
  const follow = () => chat.setAttribute("conversation", location.hash.slice(1));
  follow();
  addEventListener("hashchange", follow);
  chat.addEventListener("descant-conversation", (event) => {
    const { id, replaces } = /** @type {CustomEvent} */ (event).detail;
    if ((id ?? "") !== location.hash.slice(1)) {
      const address = location.pathname + location.search + (id ? `#${id}` : "");
      history[replaces ? "replaceState" : "pushState"](null, "", address);
    }
    follow();
  });
  chat.getToken = () =>
    fetchToken("/chat/token", new FormData(account)).catch((error) => {
      if (error instanceof ApiError && [401, 403].includes(error.status)) location.reload(); // To sign in.
      throw error;
    });
}
