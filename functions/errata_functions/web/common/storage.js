// What a tab remembers until it is closed. Where storage is blocked or full, it lasts until the page is left.

export function remembered(name, initial) {
  const key = `errata.${name}`;
  let value = initial;
  try {
    value = JSON.parse(sessionStorage.getItem(key)) ?? initial;
  } catch {}
  return {
    get: () => value,
    set(next) {
      value = next;
      try {
        sessionStorage.removeItem(key);
        if (next != null) sessionStorage.setItem(key, JSON.stringify(next));
      } catch {}
    },
  };
}
