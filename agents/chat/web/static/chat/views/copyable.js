import { button, h } from "../dom.js";
import { t } from "../i18n.js";

/** An address, and a button that copies it. @param {string} url @param {string} label */
export function copyable(url, label) {
  const address = h("input", { readonly: true, value: url, "aria-label": label });
  const copy = button(t("Copy"), async () => {
    address.select();
    // A page served over plain HTTP has no clipboard, and the selection must do.
    await navigator.clipboard?.writeText(address.value).then(
      () => copy.replaceChildren(t("Copied")),
      () => {},
    );
  });
  return [address, copy];
}
