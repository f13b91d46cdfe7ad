import fc from "fast-check";

/** Checks a property with a fixed seed, which HELIX_TEST_SEED replaces. A failure prints the seed and the input. */
export function holds(property, numRuns = 1000) {
  return fc.assert(property, { seed: Number(process.env.HELIX_TEST_SEED ?? 1), numRuns, includeErrorInReport: true });
}
