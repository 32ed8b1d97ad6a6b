import { bearerHeader, credentials } from "./session";
import type { ErrorBody } from "./types";

export class ApiError extends Error {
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
  new ApiError(error ?? "That failed. The server's terminal has the details.", status, code, parts);

const UNREACHABLE = "stilltrue is not answering. Start it again with `stilltrue serve`.";

type QueryValues = Record<string, string | number | boolean | null | undefined>;

/** Appends the non-empty values to the path as a query string. */
export function withQuery(path: string, values: QueryValues = {}) {
  const filled = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return filled.length ? `${path}?${new URLSearchParams(filled).toString()}` : path;
}

async function request(method: string, path: string, body: unknown, signal?: AbortSignal, authHeaders = credentials()) {
  const isFile = body instanceof Blob;
  const type = isFile ? "application/octet-stream" : "application/json";
  const response = await fetch(`/api${path}`, {
    method,
    signal,
    // With `X-Stilltrue-App`, the server's messages name the app's controls and not commands.
    headers: { ...authHeaders, "Content-Type": type, "X-Stilltrue-App": "1" },
    body: isFile || body === undefined ? body : JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(UNREACHABLE, 0);
  });
  if (response.ok) return response;
  const failure = (await response.json().catch(() => ({}))) as Partial<ErrorBody>;
  throw toApiError(failure, response.status);
}

export async function callApi<Result>(method: string, path: string, body?: unknown, signal?: AbortSignal) {
  return (await (await request(method, path, body, signal)).json()) as Result;
}

/** Reads from the user's own memory, even while the example is shown. */
export async function getFromRealMemory<Result>(path: string) {
  return (await (await request("GET", path, undefined, undefined, bearerHeader())).json()) as Result;
}

export async function getFile(path: string, signal?: AbortSignal) {
  return (await request("GET", path, undefined, signal)).blob();
}

/** The data of any event that a stream sends before its result. `Stream` maps each event's name to its data. */
export type StreamEvent<Stream, Last extends keyof Stream> = Stream[Exclude<keyof Stream, Last | "error">];

/** Posts `body`, passes each server-sent event to `onEvent`, and returns the data of the event named `last`. */
export async function postStream<Stream, Last extends keyof Stream>(
  path: string,
  body: unknown,
  last: Last,
  onEvent: (event: StreamEvent<Stream, Last>) => void,
  signal?: AbortSignal,
) {
  const reader = (await request("POST", path, body, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
  let buffer = "";
  for (;;) {
    const chunk = await reader?.read().catch(() => undefined);
    if (!chunk || chunk.done) throw new ApiError(UNREACHABLE, 0);
    const events = (buffer + chunk.value).split("\n\n");
    buffer = events.pop() ?? "";
    for (const event of events) {
      const [, name, data = "null"] = /^event: (.*)\ndata: (.*)$/.exec(event) ?? [];
      const value: unknown = JSON.parse(data);
      if (name === "error") throw toApiError(value as ErrorBody, 409);
      if (name === last) return value as Stream[Last];
      onEvent(value as StreamEvent<Stream, Last>);
    }
  }
}
