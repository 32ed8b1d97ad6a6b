/** Hooks that load data from the API, and reload it whenever any process changes the memory. */

import { createContext } from "preact";
import { useCallback, useContext, useEffect, useMemo, useRef, useState } from "preact/hooks";
import { callApi, getFromRealMemory, type ApiError } from "./api";
import type { MemoryRevision, RecordingStatus } from "./types";

// The app polls, since a stream per tab would soon use up the six connections that a browser allows one server.
const POLL_MS = 1200;
// A day's frames are a megabyte, and the recorder adds one every two seconds.
const THROTTLE_MS = 10_000;

export interface MemoryState {
  /** Changes when the memory does, and on `refresh`. */
  version: string;
  /** Changes only when a reload cannot be throttled: on `refresh`, or when frames or pictures were deleted. */
  urgentVersion: string;
  now: string;
  /** The recording status of the user's own memory, even in the example. `null` if it is unknown. */
  recording?: RecordingStatus | null;
  refresh: () => void;
}

export const MemoryStateContext = createContext<MemoryState>({
  version: "",
  urgentVersion: "",
  now: "",
  refresh: () => undefined,
});
export const useMemoryState = () => useContext(MemoryStateContext);

/** Runs `check` now, and then repeatedly while the page is visible. Returns a function that stops the polling. */
function poll(check: (isWanted: () => boolean) => Promise<void>) {
  let timer = 0;
  let isStopped = false;
  async function tick(isFirst: boolean) {
    if (isFirst || !document.hidden) await check(() => !isStopped);
    if (!isStopped) timer = setTimeout(() => tick(false), POLL_MS);
  }
  void tick(true);
  return () => {
    isStopped = true;
    clearTimeout(timer);
  };
}

export function useMemoryPolling() {
  const [state, setState] = useState<{ known?: MemoryRevision; error?: ApiError }>({});
  const [refreshCount, setRefreshCount] = useState(0);
  useEffect(
    () =>
      poll(async () => {
        try {
          const known = await callApi<MemoryRevision>("GET", "/revision");
          const minute = (value?: MemoryRevision) => `${value?.revision} ${value?.now.slice(0, 16)}`;
          setState((old) => (old.error || minute(old.known) !== minute(known) ? { known } : old));
        } catch (error) {
          setState((old) => ({ ...old, error: error as ApiError }));
        }
      }),
    [],
  );
  const { known, error } = state;
  const { recording, shrinkCount } = useRecording(known?.is_example, refreshCount);
  const refresh = useCallback(() => setRefreshCount((count) => count + 1), []);
  const [now, urgentVersion] = [known?.now ?? "", `${refreshCount} ${shrinkCount} ${Boolean(error)}`];
  // Facts age, watches fail and frames change without a new revision, so include the minute and the frame count.
  const version = `${known?.revision} ${now.slice(0, 16)} ${recording?.frames ?? 0} ${urgentVersion}`;
  const live = useMemo(
    () => ({ version, urgentVersion, now, recording, refresh }),
    [version, urgentVersion, now, recording, refresh],
  );
  return { known, error, live };
}

/** Polls the recorder. `shrinkCount` counts the times that frames or pictures were deleted. */
function useRecording(isExample: boolean | undefined, refreshCount: number) {
  const [state, setState] = useState<{ recording?: RecordingStatus | null; shrinkCount: number }>({ shrinkCount: 0 });
  useEffect(() => {
    if (isExample === undefined) return;
    async function loadRecording() {
      // The server of `demo --web` has only the example, and knows nothing of the user's memory.
      if (isExample && (await getFromRealMemory<MemoryRevision>("/revision")).is_example) return null;
      return getFromRealMemory<RecordingStatus>("/screen");
    }
    const fingerprint = (value?: RecordingStatus | null) =>
      value && JSON.stringify({ ...value, last_look: 0, now: value.now.slice(0, 16) });
    return poll(async (isWanted) => {
      const next = await loadRecording().catch(() => null);
      if (!isWanted()) return;
      setState((old) => {
        const last = old.recording;
        const hasShrunk = next && last && (next.frames < last.frames || next.picture_bytes < last.picture_bytes);
        return fingerprint(last) === fingerprint(next)
          ? old
          : { recording: next, shrinkCount: old.shrinkCount + (hasShrunk ? 1 : 0) };
      });
    });
  }, [isExample, refreshCount]);
  return state;
}

export interface ApiData<Data> {
  data?: Data;
  error?: ApiError;
  /** The data or error belongs to an earlier path. */
  isOutOfDate: boolean;
}

/**
 * Loads `path`, unless it is `null`, and reloads when `reloadKey` or the memory changes. The last result stays
 * meanwhile.
 */
export function useApiData<Data>(path: string | null, reloadKey?: string): ApiData<Data> {
  const live = useMemoryState();
  const version = reloadKey ?? live.version;
  const [state, setState] = useState<{ path?: string; version?: string; data?: Data; error?: ApiError }>({});
  const [wanted, setWanted] = useState(version);
  // During an import the version changes all the time, and must not cancel a slow request again and again.
  useEffect(() => {
    if (state.version === wanted || path === null) setWanted(version);
  }, [state.version, wanted, version, path]);
  useEffect(() => {
    if (path === null) return;
    const abort = new AbortController();
    const settle = (outcome: object) => abort.signal.aborted || setState({ path, version: wanted, ...outcome });
    callApi<Data>("GET", path, undefined, abort.signal).then(
      (data) => settle({ data }),
      (error: ApiError) => settle({ error }),
    );
    return () => abort.abort();
  }, [path, wanted]);
  return path === null
    ? { isOutOfDate: false }
    : { data: state.data, error: state.error, isOutOfDate: state.path !== path };
}

/** Like `useApiData`, but throttled, for a result that is too large to reload on every addition. */
export function useThrottledApiData<Data>(path: string) {
  const { version, urgentVersion } = useMemoryState();
  const [throttled, setThrottled] = useState(version);
  const due = useRef(0);
  useEffect(() => {
    if (version === throttled) return;
    const timer = setTimeout(() => {
      due.current = Date.now() + THROTTLE_MS;
      setThrottled(version);
    }, due.current - Date.now());
    return () => clearTimeout(timer);
  }, [version, throttled]);
  return useApiData<Data>(path, `${throttled} ${urgentVersion}`);
}

/** Tracks an action that the user starts, and reloads all shown data when it ends. */
export function useAction() {
  const { refresh } = useMemoryState();
  const [state, setState] = useState<{ isBusy?: boolean; error?: ApiError }>({});
  async function run(work: () => Promise<unknown>) {
    setState({ isBusy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ error: error as ApiError });
    }
    refresh();
  }
  return { ...state, run };
}
