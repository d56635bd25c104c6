import type { Migration } from './migration.js'

/** A direct message that was taken to a registered A2A agent. */
export interface BridgeCallRow {
  message_id: string
  agent: string
  /** The key of the member that sent the message. */
  sender: string
  thread: string
  /** The agent's task, while it runs or waits for input. */
  task_id: string | null
  /** Until when one replica works on it. Null once it has been answered. */
  leased_until: number | null
  started_at: number
  /** JSON: the parts of a reply that did not fit a message. It is free text, and retention removes it. */
  reply: string | null
}

export interface BridgeTables {
  bridge_calls: BridgeCallRow
}

export const bridge: Migration = {
  number: 8,
  name: 'bridge',
  statements: ({ integer }) => [
    `create table bridge_calls (
      message_id text primary key,
      agent text not null,
      sender text not null,
      thread text not null,
      task_id text,
      leased_until ${integer},
      started_at ${integer} not null,
      reply text
    )`,
    'create index bridge_calls_by_thread on bridge_calls (thread) where task_id is not null',
    'create index bridge_calls_open on bridge_calls (leased_until) where leased_until is not null',
    'create index bridge_calls_by_time on bridge_calls (started_at)',
  ],
}
