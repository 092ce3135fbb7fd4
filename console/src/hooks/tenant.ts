import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Harness, Principal } from "../api/types.ts";
import type { Loaded } from "./load.ts";

/** What every page behind the sign-in shares. */
export const TenantContext = createContext<{
  principal: Principal;
  harnesses: Loaded<Harness[]>;
} | null>(null);

export function useTenant() {
  const { principal, harnesses } = useContext(TenantContext)!;
  const findHarness = (id: string) => harnesses.data?.find((each) => each.id === id || each.uhpop_resource === id);
  return {
    principal,
    harnesses,
    findHarness,
    harnessName: (id: string) => findHarness(id)?.name ?? (harnesses.data ? "Deleted harness" : ""),
    canRun: principal.role !== "viewer",
    /** A member sees only what is their own, and batches, triggers and usage are the whole tenant's. */
    isMember: principal.role === "member",
    isAdmin: principal.role === "admin",
  };
}
