import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside any component. The components that use it are drawn again when it is set. */
export class Store<Value> {
  readonly #listeners = new Set<() => void>();

  constructor(public value: Value) {}

  set(value: Value): void {
    this.value = value;
    for (const listener of this.#listeners) listener();
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useStore<Value>(store: Store<Value>): Value {
  const [, setValue] = useState(store.value);
  useLayoutEffect(() => store.subscribe(() => setValue(store.value)), [store]);
  return store.value;
}
