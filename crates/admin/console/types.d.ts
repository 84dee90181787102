// The types that all files share. Most are the REST API's, as far as the console uses them.

type Child = import("./core/dom.js").Tag | string | number | null | undefined | false | Child[];
type Feed<T> = import("./core/feed.js").Feed<T>;
type Column<T> = import("./parts/table.js").Column<T>;
type Query = Record<string, string | number | boolean | null | undefined>;
/** A form's fields, by name. */
type Values = Record<string, string>;
type Id = string | number;
type Routing = "anycast" | "multicast";

interface Page<T> {
  items: T[];
  total: number;
  offset: number;
}
interface Login {
  user: string;
  role: "viewer" | "admin";
}
interface Usage {
  used_bytes: number;
  limit_bytes: number | null;
}

interface Store extends Usage {
  kind: string;
  location: string | null;
  is_persistent: boolean;
  disk_share: number | null;
  temporary: Usage | null;
  holding_back: string | null;
}

interface Totals {
  messages: number;
  in_flight: number;
  scheduled: number;
  consumers: number;
  enqueued: number;
  acknowledged: number;
  expired: number;
  dead_lettered: number;
  oldest_at: number | null;
}

interface Overview extends Totals {
  name: string;
  version: string;
  node_id: string;
  started_at: number;
  connectors: string[];
  connections: number;
  producers: number;
  addresses: number;
  queues: number;
  memory: Usage;
  store: Store;
}

interface Sample {
  at: number;
  enqueued: number;
  acknowledged: number;
  messages: number;
  in_flight: number;
  consumers: number;
  oldest_age_ms: number | null;
  memory_bytes: number | null;
  store_bytes: number | null;
}

interface Queue extends Totals {
  key: string;
  name: string;
  address: string;
  routing: Routing;
  filter: string | null;
  is_durable: boolean;
  is_temporary: boolean;
  is_paused: boolean;
  is_dead_letter_queue: boolean;
  size_bytes: number;
  stuck: string | null;
  settings?: Record<string, unknown>;
}

interface Finding {
  cause: string;
  severity: "stuck" | "waiting" | "note";
  what: string;
  fix: string | null;
  messages: number | null;
  consumers: Id[];
  connections: Id[];
}

interface Why {
  is_stuck: boolean;
  summary: string;
  findings: Finding[];
}

interface Address {
  name: string;
  routing: Routing[];
  queues: number;
  messages: number;
  consumers: number;
  routed: number;
  unrouted: number;
}

interface RouteNode {
  id: string;
  kind: "producer" | "address" | "queue" | "consumer";
  name: string;
  key?: string | null;
  messages?: number | null;
}

interface RouteEdge {
  from: string;
  to: string;
  kind: string;
  filter: string | null;
}
interface Routes {
  nodes: RouteNode[];
  edges: RouteEdge[];
  omitted: number;
}

interface Subscription {
  /** One that ends with its consumer has no key and no name. */
  key: string | null;
  name: string | null;
  client_id: string | null;
  topic: string;
  filter: string | null;
  is_durable: boolean;
  is_active: boolean;
  messages: number;
  in_flight: number;
  enqueued: number;
  acknowledged: number;
}

interface Client {
  id: Id;
  client_id: string | null;
  user: string | null;
  peer: string;
  protocol: string;
}
interface Connection extends Client {
  name: string;
  sessions: number;
  consumers: number;
  producers: number;
}
interface Producer extends Client {
  connection: Id;
  addresses: string[];
}

interface Consumer extends Client {
  connection: Id;
  queue: string | null;
  address: string;
  selector: string | null;
  prefetch: number;
  is_browser: boolean;
  is_exclusive: boolean;
  delivered: number;
  in_flight: number;
}

interface MessageRow {
  id: Id;
  message_id: string | null;
  sent_at: number | null;
  expires_at: number | null;
  priority: number;
  is_durable: boolean;
  delivery_count: number;
  size_bytes: number;
  correlation_id: string | null;
  type: string | null;
  body_kind: string;
  preview: string | null;
  dead_letter: { cause: string; origin: string | null } | null;
}

interface MessageRows {
  items: MessageRow[];
  next: Id | null;
}
interface Entry {
  name: string;
  type: string;
  value: unknown;
}

interface MessageBody {
  kind: string;
  text?: string | null;
  base64?: string | null;
  entries?: Entry[] | null;
  is_cut: boolean;
}

interface Message extends MessageRow {
  protocol: string;
  reply_to: string | null;
  group: string | null;
  user: string | null;
  properties: Entry[];
  are_properties_cut: boolean;
  body: MessageBody;
}

/** Which of a queue's messages an operation is for. */
interface Choice {
  ids?: Id[];
  selector?: string;
  cause?: string;
  origin?: string | undefined;
  all?: true;
  max?: number;
}
/** Its cause and origin are empty for messages that are no dead letters. */
interface Group {
  cause: string;
  origin: string;
  count: number;
}

interface Operation {
  id: Id;
  kind: string;
  queue: string;
  to: string | null;
  selector: string | null;
  user: string;
  state: "running" | "done" | "failed" | "cancelled";
  started_at: number;
  ended_at: number | null;
  total: number;
  examined: number;
  affected: number;
  skipped: number;
  skip_cause: string | null;
  held_back: string | null;
  error: string | null;
  groups?: Group[] | null;
}

interface Job {
  id: Id;
  address: string;
  routing: Routing | null;
  due_at: number;
  period_ms: number | null;
  repeats: number | null;
  cron: string | null;
}

interface Transaction {
  id: Id;
  format_id: number;
  global_id: string;
  branch: string;
  state: string;
  prepared_at: number | null;
  sends: number;
  acknowledgements: number;
}

/** Browsers that give a reviver the source text have this too. */
interface JSON {
  rawJSON(text: string): unknown;
}
