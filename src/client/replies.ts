import type { Agent, Delivery, Message, Work } from '../core/message.js'
import type { Refusal } from '../core/refusal.js'

export interface Peer {
  readonly agent: Agent
  readonly work: Work
  /** The name of its host. */
  readonly host: string
  /** The user that it acts for. */
  readonly user?: string
  readonly harness?: string
  readonly startedAt: number
}

export interface Controls {
  readonly a2aBlackout: boolean
}

export interface Peers {
  /** The caller, if it is a live session. */
  readonly you?: Peer
  readonly peers: readonly Peer[]
  /** The registered A2A agents. */
  readonly agents: readonly Agent[]
  /** The newest notes. */
  readonly notes: readonly Message[]
  readonly controls: Controls
}

export interface Sent {
  readonly message: Message
  readonly delivery: Delivery
  /** It was stored before: a retry, or the twin of an unread message. */
  readonly duplicate?: true
}

export interface Page {
  readonly messages: readonly Message[]
  /** Opaque. Give it as `after` to go on from here. */
  readonly cursor: string
}

export interface Inbox extends Page {
  /** More mail waits than this answer holds. */
  readonly more?: boolean
}

export interface Announced {
  readonly messageId: string
  readonly work: Work
  /** In words for a model, the overlaps that the announcement revealed. */
  readonly warning?: string
}

export interface Attempt {
  readonly open: boolean
  /** What to show the model in place of the tool's own error, while the circuit is open. */
  readonly refusal?: Refusal
}

/** For the type `message`, `data` is a `Message`. New types may appear, so pass over those that you do not know. */
export interface BoxEvent {
  readonly cursor: string
  readonly type: string
  readonly data: Readonly<Record<string, unknown>>
}
