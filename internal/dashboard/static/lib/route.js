// A page's whole state is in the address, after the #, so that it can be shared.

/** @param {Query} query */
export function queryString(query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().filter(Boolean).map((each) => [name, String(each)]));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export function current() {
  const [, page = "", query = ""] = location.hash.match(/^#?\/?([^?]*)(.*)$/) ?? [];
  return { page, params: new URLSearchParams(query) };
}

/** @param {string} page @param {Query} [query] */
export const link = (page, query) => `#/${page}${queryString(query)}`;
/** @param {string} job @param {string} [partition] */
export const jobLink = (job, partition) => link("job", { job, partition });
/** @param {string | undefined} run */
export const runLink = (run) => link("run", { run });

/**
 * withParams is the current URL with some of its parameters changed.
 * @param {Query} changes
 */
export function withParams(changes) {
  const { page, params } = current();
  const query = Object.fromEntries([...params.keys()].map((name) => [name, params.getAll(name)]));
  return link(page, { ...query, ...changes });
}
