/** Returns a function that does the work at its first call, and gives every call that one result. */
export function once<T extends object>(work: () => T): () => T {
  let result: T | undefined;
  return () => result ??= work();
}
