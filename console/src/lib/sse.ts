/** Turns the text of a server-sent event stream, cut anywhere, into each event's data. */
export class SseParser {
  #partial = "";
  #data: string[] = [];

  push(text: string): string[] {
    const lines = text.split("\n");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() ?? "";
    const events: string[] = [];
    for (const line of lines.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line))) {
      if (line.startsWith("data:")) this.#data.push(line.slice(line[5] === " " ? 6 : 5));
      else if (line === "" && this.#data.length > 0) events.push(this.#data.splice(0).join("\n"));
    }
    return events;
  }
}
