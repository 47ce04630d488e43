// A browser may forbid storage, as it does in some frames. The chat then just forgets on a reload.

/** @param {"localStorage" | "sessionStorage"} place @param {string} key */
export function recall(place, key) {
  try {
    return window[place].getItem(`descant:${key}`) ?? "";
  } catch {
    return "";
  }
}

/** @param {"localStorage" | "sessionStorage"} place @param {string} key @param {string} value */
export function remember(place, key, value) {
  try {
    window[place].setItem(`descant:${key}`, value);
  } catch {
    // As above.
  }
}
