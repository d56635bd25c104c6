import type { Migration } from './migration.js'

/** What ties a live session to the program that runs it. */
export interface HarnessSessionRow {
  session: string
  /** Which of the machines that share this database runs it. */
  machine: string
  harness: string
  /** The harness's own id for it now, which `/clear` changes. */
  conversation: string
  pid: number | null
  started: string | null
  /** 1 between two turns. */
  idle: number
  /** The harness's program and settings folder, for waking it. */
  program: string | null
  folder: string | null
}

export interface HarnessTables {
  harness_sessions: HarnessSessionRow
  /** A conversation that belongs to a session with another id. */
  harness_aliases: { conversation: string; session: string }
  /** When each hook last fired, for `signalbox doctor`. */
  harness_events: { harness: string; event: string; fired_at: number }
}

export const harness: Migration = {
  number: 4,
  name: 'harness',
  statements: ({ integer }) => [
    `create table harness_sessions (
      session text primary key,
      machine text not null,
      harness text not null,
      conversation text not null,
      pid ${integer},
      started text,
      idle integer not null,
      program text,
      folder text
    )`,
    'create table harness_aliases (conversation text primary key, session text not null)',
    `create table harness_events (
      harness text not null,
      event text not null,
      fired_at ${integer} not null,
      primary key (harness, event)
    )`,
  ],
}
