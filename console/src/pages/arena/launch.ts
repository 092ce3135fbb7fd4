import { startTask } from "../../api/tasks.ts";
import { randomId } from "../../lib/random.ts";
import { onPair, type Pair } from "../../tasks/pickers.tsx";

export const MAX_PAIRS = 8;
export const MAX_RUNS = 10;

export interface Plan {
  pairs: Pair[];
  runs: number;
  check: string;
}

/**
 * Starts every run, and gives the comparison's address, which names them all: the server knows only ordinary tasks.
 * It goes round by round, so that no pair always queues behind the others.
 */
export async function launch({ pairs, runs, check }: Plan, input: object[], harnessName: (id: string) => string) {
  const arena = randomId();
  const command = check.trim() || undefined;
  const ids: string[] = [];
  const refusals = new Set<string>();
  for (let round = 0; round < runs; round++) {
    const start = (pair: Pair) =>
      startTask({ input, uhpop_check: command, ...onPair(pair, { arena, arena_check: command }) }).then(
        (task) => [task.id],
        (error: Error) => {
          refusals.add(`${harnessName(pair.harness)}: ${error.message}`);
          return [];
        },
      );
    ids.push(...(await Promise.all(pairs.map(start))).flat());
    if (ids.length === 0) throw new Error([...refusals].join(" "));
  }
  return { to: `/arena/${arena}?runs=${ids.join(",")}`, refusals: [...refusals] };
}
