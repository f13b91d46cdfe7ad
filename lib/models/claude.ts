// What a model's id tells about Claude, on any route to it.

/** Returns 4.5 for `claude-sonnet-4-5-20250929` or `anthropic/claude-sonnet-4.5`, and NaN for other makers' models. */
export function claudeVersion(id: string): number {
  const [, major, minor = 0] = id.match(/claude-(?:[a-z]+-)?(\d)(?:[-.](\d))?(?!\d)/) ?? [];
  return Number(`${major}.${minor}`);
}
