/** The API's results, as far as the app reads them. Times are ISO 8601, on the server's clock. */

export interface ErrorBody {
  error: string;
  code: string;
  parts: Record<string, string | number>;
}

export interface TimeRange {
  start: string;
  end: string;
  phrase: string;
}

export interface Chunk {
  id: string;
  text: string;
  time: string;
  author: string | null;
  app: string | null;
  title: string | null;
  url: string | null;
  heading: string | null;
  page: number | null;
  scope: string;
  outdated: boolean;
}

export type TextSpan = [number, number];

export interface HighlightedHit extends Chunk {
  copies: { id: string; time: string }[];
  /** The ids of newer chunks that may change it. */
  later: string[];
  highlights: TextSpan[];
}

export interface HighlightedSearchResult {
  hits: HighlightedHit[];
  range: TimeRange | null;
  more: boolean;
  notes: string[];
}

export interface CitedSource extends Chunk {
  quote: string;
  standing: string | null;
}

export interface ChunkDetails extends Chunk {
  before: Chunk[];
  after: Chunk[];
  origins: string[];
  frame: string | null;
  facts: Fact[];
}

export interface HistogramBar {
  start: string;
  end: string;
  count: number;
}

export interface ActivityHistogram {
  unit: "hour" | "day" | "week" | "month" | "year";
  bars: HistogramBar[];
  apps: Record<string, number>;
  authors: Record<string, number>;
}

export interface Fact {
  id: string;
  text: string;
  subject: string | null;
  attribute: string | null;
  value: string | null;
  kind: string;
  scope: string;
  status: "current" | "contested" | "stale" | "superseded" | "retracted";
  tier: "hot" | "warm" | "cold";
  freshness: number;
  valid_from: string;
  valid_until: string | null;
  confirmed: string;
  stale_from: string | null;
  superseded_by: string | null;
  reason: string | null;
  sources: string[];
  chunk: string;
  url: string | null;
  published: string | null;
  /** Its rivals, and the facts among its `doubts`. */
  contested_by: string[];
  /** The later statements that may have changed it, the newest first. Each id is a fact's or a chunk's. */
  doubts: { id: string; text: string; time: string }[];
}

export interface Verdict {
  action: string;
  reason: string;
  observation: string;
  fact: Fact | null;
  retired: Fact[];
  doubted: Fact[];
}

export interface SourcedValue {
  value: string | null;
  source: CitedSource;
}

export interface ValueChange {
  id: string;
  topic: string;
  old: SourcedValue;
  new: SourcedValue;
  time: string;
  certainty: "sure" | "unsure";
  status: "open" | "accepted" | "dismissed";
}

export interface ChangeScanStatus {
  waiting: number;
  notes: string[];
}

export interface FactHistory {
  fact: Fact | null;
  history: Fact[];
  steps: {
    id: string;
    time: string;
    text: string;
    source: string;
    reason: string;
    chunk: string;
    action: string | null;
    fact: string | null;
  }[];
}

export type TraceEvent =
  | { type: "text"; text: string; is_quotation: boolean }
  | { type: "route"; question: string; is_complex: boolean }
  | { type: "plan"; steps: { goal: string }[] }
  | { type: "step"; goal: string }
  | { type: "tool"; tool: string; found: string[]; error: string | null }
  | { type: "call"; purpose: string; model: string; seconds: number; error: string | null }
  | { type: "evidence"; read: string[] }
  | { type: "download"; done: number; total: number | null }
  | { type: "withheld"; reason: string };

export interface Answer {
  text: string;
  certainty: "sure" | "unsure" | "unknown";
  value: string | null;
  related: CitedSource[];
  sources: CitedSource[];
  range: TimeRange | null;
  follow_ups: string[];
  chat: string;
  notes: string[];
  learnt: Verdict[];
  model: string | null;
  usage: { input_tokens: number; output_tokens: number };
  trace: TraceEvent[];
}

export interface Chat {
  id: string;
  title: string;
  updated: string;
}

export interface ChatMessage {
  role: string;
  text: string;
  sources: CitedSource[];
}

export interface Progress {
  done: number;
}

export interface AddReport {
  added: number;
  unchanged: number;
  skipped: { path: string; reason: string; code: string | null }[];
  notes: string[];
  learnt: Verdict[];
  unclear: FileVersionPair[];
}

export interface FileVersionPair {
  old: string;
  new: string;
}

export interface Watch {
  id: string;
  location: string;
  every: number | null;
  subject: string | null;
  attribute: string | null;
  succeeded: string | null;
  error: string | null;
}

export interface TripNotice {
  trip: string;
  text: string;
  old: Fact | null;
  new: Fact | null;
  before: string | null;
  after: string | null;
  place: string | null;
}

export interface SyncStatus {
  remote: string;
  last: string | null;
  unsent: number;
  screen: boolean;
  devices: { id: string; name: string; is_this: boolean; sent: string | null }[];
  faults: string[];
}

export interface MemoryStatus {
  version: string;
  home: string;
  scope: string | null;
  documents: number;
  chunks: number;
  facts: number;
  unembedded: number;
  bytes: number;
  model: string | null;
  key: "file" | "passphrase" | "keychain";
  protection: string;
  outbound_requests: number;
  watches: Watch[];
  sync: SyncStatus | null;
  notices: TripNotice[];
  notes: string[];
}

export type ErasureReason = "named" | "text" | "title" | "author" | "path" | "conditions" | "derived";

export interface ErasureItem {
  id: string;
  kind: string;
  reason: ErasureReason;
  text: string;
  origin: string | null;
  time: string | null;
}

export interface ErasureReport {
  items: ErasureItem[];
  blocks: boolean;
  chunks: Chunk[];
  facts: Fact[];
  counts: Record<string, number>;
  revived: Fact[];
  notes: string[];
}

export interface MemoryRevision {
  revision: number;
  now: string;
  is_example: boolean;
}

export interface ScreenExclusion {
  kind: "app" | "title" | "site";
  pattern: string;
}

export interface RecordingGap {
  start: string;
  end: string;
  reason: string;
}

export interface RecordingStatus {
  state: "off" | "on" | "paused";
  paused_until: string | null;
  doing: "recording" | "idle" | "locked" | "failing" | null;
  last_frame: string | null;
  waiting: number;
  gaps: RecordingGap[];
  frames: number;
  picture_bytes: number;
  exclusions: ScreenExclusion[];
  notes: string[];
  now: string;
}

export interface Frame {
  id: string;
  time: string;
  monitor: string;
  width: number;
  height: number;
  app: string | null;
  title: string | null;
  url: string | null;
  has_picture: boolean;
}

export interface PixelBox {
  left: number;
  top: number;
  width: number;
  height: number;
}

export interface FrameDetails extends Frame {
  boxes: PixelBox[];
  chunks: string[];
}

export interface AppTime {
  app: string;
  seconds: number;
  windows: { title: string | null; url: string | null; seconds: number; chunk: string }[];
}

export interface ScreenTime {
  seconds: number;
  apps: AppTime[];
  spans: { start: string; end: string; app: string }[];
}
