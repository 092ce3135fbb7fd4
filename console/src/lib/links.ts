const MAX_LENGTH = 4096;

/** The address if a person may be offered it. A relative one would point into the console or the API. */
export function safeLink(address: string): string | undefined {
  if (address.length > MAX_LENGTH || !URL.canParse(address)) return undefined;
  const url = new URL(address);
  return ["http:", "https:", "mailto:"].includes(url.protocol) ? url.href : undefined;
}
