export class ApiError extends Error {
  /** 0 if the server was not reached. */
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** Fired on `window` when the server no longer takes the cookie. */
export const SIGNED_OUT = "uhp-signed-out";

export interface Options {
  method?: string;
  json?: unknown;
  body?: FormData | Blob;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** A template tag that escapes each value, since ids come from the address bar. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export async function request(url: string, { json, ...options }: Options = {}): Promise<Response> {
  const headers = { "Uhpop-Console": "1", ...(json ? { "Content-Type": "application/json" } : {}), ...options.headers };
  const body = json ? JSON.stringify(json) : options.body;
  const reply = await fetch(url, { ...options, headers, body, cache: "no-store" }).catch(() => {
    throw new ApiError(0, "unreachable", "The server cannot be reached.");
  });
  if (reply.ok) return reply;
  if (reply.status === 401) dispatchEvent(new Event(SIGNED_OUT));
  // A proxy's error page has no envelope.
  const envelope = (await reply.json().catch(() => null)) as { error?: { code?: string; message?: string } } | null;
  const { code = "unreachable", message = `The server answered ${reply.status}.` } = envelope?.error ?? {};
  throw new ApiError(reply.status, code, message);
}

export async function call<T>(url: string, options?: Options): Promise<T> {
  return (await (await request(url, options)).json()) as T;
}

export function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && error.status >= 400 && error.status < 500;
}

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
