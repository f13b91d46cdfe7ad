import { expect, test } from "bun:test";
import fc from "fast-check";
import { excerptOf } from "../../lib/forge/log.ts";

const noise = (lines) => "Some noise\n".repeat(lines);

test("a short log is kept whole, without its colours", async () => {
  expect(await excerptOf(["\x1b[31mOne\x1b[0m\n##[err", "or]Two\n"])).toBe("One\n##[error]Two\n");
});

test("however a log is split, its excerpt is short, and has its first error with the cause, and its end", async () => {
  const lines = fc.nat(3000);
  const property = fc.asyncProperty(lines, lines, fc.integer({ min: 50, max: 40_000 }), async (before, after, size) => {
    const log = `${noise(before)}CAUSE\n${noise(200)}##[error]FIRST\nDETAIL\n${noise(after)}##[error]LAST\n`;
    const excerpt = await excerptOf(log.match(new RegExp(`[^]{1,${size}}`, "g")));
    expect(excerpt.length).toBeLessThanOrEqual(8000);
    expect(excerpt).toMatch(/^(Some noise\n)*CAUSE\n[^…]*FIRST\nDETAIL\n[^]*LAST\n$/);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
