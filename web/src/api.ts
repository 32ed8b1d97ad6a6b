import { bearer, credentials } from "./session";
import type { ErrorBody } from "./types";

export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly code?: string,
    readonly parts: ErrorBody["parts"] = {},
  ) {
    super(message);
  }
}

const toApiError = ({ error, code, parts }: Partial<ErrorBody>, status: number) =>
  new Refusal(error ?? "That failed. The server's terminal has the details.", status, code, parts);

const UNREACHABLE = "stilltrue is not answering. Start it again with `stilltrue serve`.";

type Values = Record<string, string | number | boolean | null | undefined>;

/** Values that are empty are left out. */
export function address(path: string, values: Values = {}) {
  const given = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

async function request(method: string, path: string, body: unknown, signal?: AbortSignal, who = credentials()) {
  const isFile = body instanceof Blob;
  const type = isFile ? "application/octet-stream" : "application/json";
  const reply = await fetch(`/api${path}`, {
    method,
    signal,
    // With `X-Stilltrue-App`, the server's messages name the app's controls and not commands.
    headers: { ...who, "Content-Type": type, "X-Stilltrue-App": "1" },
    body: isFile || body === undefined ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Refusal(UNREACHABLE, 0);
  });
  if (reply.ok) return reply;
  const failure = (await reply.json().catch(() => ({}))) as Partial<ErrorBody>;
  throw toApiError(failure, reply.status);
}

export async function call<Result>(method: string, path: string, body?: unknown, signal?: AbortSignal) {
  return (await (await request(method, path, body, signal)).json()) as Result;
}

/** From the user's own memory, even while the example is shown. */
export async function getOwn<Result>(path: string) {
  return (await (await request("GET", path, undefined, undefined, bearer())).json()) as Result;
}

export async function getFile(path: string, signal?: AbortSignal) {
  return (await request("GET", path, undefined, signal)).blob();
}

/** Posts, tells of each server-sent event, and returns the one named `last`. */
export async function stream<Result, Event>(
  path: string,
  body: unknown,
  last: string,
  onEvent: (event: Event) => void,
  signal?: AbortSignal,
) {
  const reader = (await request("POST", path, body, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const piece = await reader?.read().catch(() => undefined);
    if (!piece || piece.done) throw new Refusal(UNREACHABLE, 0);
    const events = (rest + piece.value).split("\n\n");
    rest = events.pop() ?? "";
    for (const event of events) {
      const [, name, data = "null"] = /^event: (.*)\ndata: (.*)$/.exec(event) ?? [];
      const value: unknown = JSON.parse(data);
      if (name === "error") throw toApiError(value as ErrorBody, 409);
      if (name === last) return value as Result;
      onEvent(value as Event);
    }
  }
}
