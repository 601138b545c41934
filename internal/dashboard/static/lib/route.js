// A page's whole state is in the address, after the #, so that it can be shared.

export function queryString(query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().filter(Boolean).map((v) => [name, v]));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export function current() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)(.*)$/);
  return { page, params: new URLSearchParams(query) };
}

export const link = (page, query) => `#/${page}${queryString(query)}`;
export const jobLink = (job) => link("job", { job });
export const runLink = (run) => link("run", { run });

// withParams is the current URL with some of its parameters changed.
export function withParams(changes) {
  const { page, params } = current();
  const query = Object.fromEntries([...params.keys()].map((name) => [name, params.getAll(name)]));
  return link(page, { ...query, ...changes });
}
