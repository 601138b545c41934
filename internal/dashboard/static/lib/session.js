// The token lasts as long as the tab. Its name holds the path, since several
// schedulers may be served under one origin.
const name = `sidereal-token ${location.pathname}`;

export const token = () => sessionStorage.getItem(name);
/** @param {string} text */
export const remember = (text) => sessionStorage.setItem(name, text.trim());
// forget also deletes the unconfirmed requests, because they contain the user's inputs.
export function forget() {
  sessionStorage.removeItem(name);
  sessionStorage.removeItem(unconfirmedName);
}

/** @typedef {{request: string, key: string, sentAt: number}} Unconfirmed A request that has had no successful reply, with its idempotency key. */
const unconfirmedName = `sidereal-unconfirmed ${location.pathname}`;

/** @returns {Unconfirmed[]} */
export const unconfirmed = () => JSON.parse(sessionStorage.getItem(unconfirmedName) ?? "[]");
/** @param {Unconfirmed[]} requests */
export const saveUnconfirmed = (requests) => sessionStorage.setItem(unconfirmedName, JSON.stringify(requests));

// takeTokenFromURL moves a token from the address into the session.
export function takeTokenFromURL() {
  if (!location.hash.startsWith("#token=")) return;
  // A plus sign in a token does not stand for a space.
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  history.replaceState(null, "", "#/");
  remember(given ?? "");
}
