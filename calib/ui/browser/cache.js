// Remembers what was loaded.

// Wraps an async function, and remembers its latest `size` results. A failure is forgotten, and
// so is a result that is not `showable`, since its file may come back.
export function cached(size, load) {
  const known = new Map();
  return (...args) => {
    const key = String(args);
    const result = known.get(key) ?? load(...args);
    known.delete(key); // a map keeps its order, so this makes it the newest
    known.set(key, result);
    if (known.size > size) known.delete(known.keys().next().value);
    result.then(
      (value) => {
        if (value?.showable === false) known.delete(key);
      },
      () => known.delete(key),
    );
    return result;
  };
}
