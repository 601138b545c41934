// The token lasts as long as the tab. Its name holds the path, since several
// schedulers may be served under one origin.
const name = `sidereal-token ${location.pathname}`;

export const token = () => sessionStorage.getItem(name);
export const remember = (text) => sessionStorage.setItem(name, text.trim());
export const forget = () => sessionStorage.removeItem(name);

// takeFromLink moves a token from the address into the session.
export function takeFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  // A plus sign in a token is itself, and no space.
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  history.replaceState(null, "", "#/");
  remember(given);
}
