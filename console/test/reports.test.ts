import assert from "node:assert/strict";
import { test } from "node:test";
import { contenders, mean, succeeded } from "../src/lib/arena.ts";
import { axisTop, lastDays, ranked } from "../src/lib/usage.ts";
import { task } from "./samples.ts";

test("a run succeeds if it completed and passed any check", () => {
  const checked = (passed: boolean) =>
    task({}, { arena_check: "x", uhpop_check: { passed, exit_code: 0, output: "" } });
  assert.deepEqual([task(), checked(true)].map(succeeded), [true, true]);
  const others = [task({ status: "failed" }), checked(false), task({}, { arena_check: "x" })];
  assert.deepEqual(others.map(succeeded), [false, false, false]);
});

test("means cover a pair's ended runs that have the figure", () => {
  const [small, large] = contenders([
    task({ uhpop_duration_ms: 100 }),
    task({ model: "large" }),
    task({ status: "failed", uhpop_duration_ms: 300 }),
    task({ status: "in_progress" }),
  ]);
  assert.deepEqual([small?.runs.length, small?.ended.length, small?.successes, large?.model], [3, 2, 1, "large"]);
  assert.deepEqual([mean(small!, "duration_ms"), mean(small!, "cost_usd")], [200, null]);
});

test("usage is ranked over UTC days", () => {
  assert.deepEqual(lastDays(2, Date.parse("2027-01-01T00:30:00Z")), ["2026-12-31", "2027-01-01"]);
  const row = { day: "2027-01-01", model: "m", model_calls: 1, input_tokens: 1, output_tokens: 1 };
  const rows = Object.entries([3, 2, 2]).map(([at, cost_usd]) => ({
    ...row,
    harness: at === "0" ? "a" : "b",
    cost_usd,
  }));
  const groups = ranked(rows, "harness", (totals) => totals.cost_usd);
  assert.deepEqual(
    groups.map(({ name, totals }) => `${name} ${totals.cost_usd}`),
    ["b 4", "a 3"],
  );
  assert.deepEqual([0, 3, 100, 850].map(axisTop), [1, 4, 100, 1000]);
});
