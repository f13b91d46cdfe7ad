import { expect, test } from "bun:test";
import fc from "fast-check";
import { pickFailures } from "../../lib/proof/failures.ts";
import { holds } from "../support/property.ts";

const many = (line) => Array.from({ length: 1000 }, (_, n) => line.replace("N", n)).join("\n");

test.each([
  ["TAP", "ok N - reports an Error: FAILED", "not ok 7 - adds\n  ---\n  expected: 4\n  actual: 5"],
  ["Jest", "  ✓ handles an error N", "  ● calc › adds\n\n    Expected: 4\n    Received: 5"],
  ["Bun", "(pass) fails N", "error: expect(received).toBe(expected)\nExpected: 4\n(fail) adds"],
  ["pytest", "test_a.py::test_error_N PASSED", "____ test_adds ____\n>   assert add(2, 2) == 4\nE   assert 5 == 4"],
  ["Cargo", "test error_N ... ok", "---- adds stdout ----\nthread 'adds' panicked at src/lib.rs:3:5:\n  left: 5"],
  ["Go", "--- PASS: TestErrorN (0.00s)", "    calc_test.go:7: got 5\n--- FAIL: TestAdd (0.00s)"],
  ["Maven", "[INFO] Tests run: N, Failures: 0, Errors: 0", "[ERROR] CalcTest.adds:7 expected:<4> but was:<5>"],
  ["Gradle", "> Task :mN:compileJava", "CalcTest > adds() FAILED\n    AssertionFailedError at CalcTest.java:7"],
  ["a compiler", "cc -c file_N.c", "calc.c:3:1: error: unknown type name"],
  ["a script", "checked item N", "the totals show a mismatch"],
])("%s's failure is found among the passes", (_, pass, failure) => {
  const picked = pickFailures([many(pass), failure, many(pass), "THE-SUMMARY"].join("\n"), 3000);
  expect(picked).toContain(failure);
  expect(picked).toEndWith("THE-SUMMARY");
  expect(picked).toMatch(/\[\d+ lines left out\]/);
});

test("the first failure comes with its detail, and later ones at least by name", () => {
  const report = (n) => `not ok ${n} - case\n${`  detail of ${n}\n`.repeat(20)}`;
  const picked = pickFailures(Array.from({ length: 20 }, (_, n) => report(n)).join(""), 3000);
  expect(picked).toContain(report(0));
  expect(picked.match(/not ok/g)).toHaveLength(20);
});

test("with no sign of a failure, the start and the end are kept", () => {
  expect(pickFailures(many("step N"), 1000)).toMatch(/^step 0\n[^]*left out[^]*step 999$/);
});

test("it keeps to the limit, and leaves alone output that fits", () => {
  const line = fc.oneof(
    fc.nat(700).map((length) => "x".repeat(length)),
    fc.constantFrom("not ok 1", "ok 2", "", "expected 3"),
  );
  holds(
    fc.property(fc.array(line, { size: "medium" }), fc.integer({ min: 10, max: 5000 }), (lines, limit) => {
      const output = lines.join("\n");
      const picked = pickFailures(output, limit);
      return output.length <= limit ? picked === output : picked.length <= limit;
    }),
    200,
  );
});
