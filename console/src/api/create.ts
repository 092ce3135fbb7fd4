import { randomId } from "../lib/random.ts";
import { ApiError, call, isRefusal, pause } from "./http.ts";

const ATTEMPTS = 4;

/** The idempotency keys of requests whose outcome is unknown, so that pressing the button again creates nothing twice. */
const unsettled = new Map<string, string>();

/** Posts something that must be created once, however often its answer is lost. */
export async function create<T>(url: string, json: object): Promise<T> {
  const request = JSON.stringify([url, json]);
  const key = unsettled.get(request) ?? randomId();
  unsettled.set(request, key);
  for (let attempt = 1; ; attempt++) {
    try {
      const created = await call<T>(url, { method: "POST", json, headers: { "Idempotency-Key": key } });
      unsettled.delete(request);
      return created;
    } catch (error) {
      if (isRefusal(error)) unsettled.delete(request);
      if (attempt === ATTEMPTS || !(error instanceof ApiError && error.code === "unreachable")) throw error;
      await pause(attempt * 700);
    }
  }
}
