import type { Agent, Decision, Draft, Message, MessageKind } from '../core/message.js'
import type { Reply } from '../core/refusal.js'
import { type Following, followEvents } from './events.js'
import type { Announced, Attempt, BoxEvent, Controls, Inbox, Page, Peers, Sent } from './replies.js'
import { type ClientOptions, targetOf } from './target.js'
import { call, type Request, type Target } from './transport.js'

interface Retryable {
  /** The new message's id. Sent again with the same id, it is stored once. */
  readonly id?: string
}

/** What people and sessions can both do. No call throws: a refusal, or a box that cannot be reached, is the reply. */
class Participant {
  // Private to the language, so that logging a client shows no token.
  readonly #target: Target

  constructor(target: Target) {
    this.#target = target
  }

  /** Calls any route of the box's OpenAPI description. */
  request<T = object>(request: Request): Promise<Reply<T>> {
    return call(this.#target, request)
  }

  peers(query: { repo?: string } = {}): Promise<Reply<Peers>> {
    return this.request({ path: '/v1/peers', query })
  }

  /** Gives unread mail and marks it delivered. `after` replays from a cursor, and `wait` is a long poll in seconds. */
  inbox({ signal, ...query }: { after?: string; wait?: number; signal?: AbortSignal } = {}): Promise<Reply<Inbox>> {
    return this.request({ path: '/v1/inbox', query, signal })
  }

  /** The caller's newest direct messages, each with its `delivery`. */
  sent(): Promise<Reply<Pick<Page, 'messages'>>> {
    return this.request({ path: '/v1/sent' })
  }

  dm(
    body: Retryable & { text: string } & ({ to: string; replyTo?: string } | { replyTo: string }),
  ): Promise<Reply<Sent>> {
    return this.request({ path: '/v1/dm', body })
  }

  ack(body: Retryable & { messageId: string; decision: Decision; text?: string }): Promise<Reply<Sent>> {
    return this.request({ path: '/v1/ack', body })
  }

  note(
    body: Retryable & { text: string; scope?: Draft['scope']; context?: string; files?: readonly string[] },
  ): Promise<Reply<Sent>> {
    return this.request({ path: '/v1/note', body })
  }

  /** Sends a whole message of any kind. */
  send(body: Draft): Promise<Reply<Sent>> {
    return this.request({ path: '/v1/messages', body })
  }
}

/** One agent on the bus. `Client.openSession` gives one. */
export class Session extends Participant {
  constructor(
    target: Target,
    readonly agent: Agent,
  ) {
    super(target)
  }

  /** `files` replaces the last list, and `release` gives up files that the session has claimed. */
  announce(body: {
    files?: readonly string[]
    pr?: string
    card?: string
    release?: readonly string[]
  }): Promise<Reply<Announced>> {
    return this.request({ path: '/v1/announce', body })
  }

  /** Reports a call to another tool server to the retry breaker. Leave out `error` for a success. */
  attempt(body: { verb: string; error?: unknown }): Promise<Reply<Attempt>> {
    return this.request({ path: '/v1/attempts', body })
  }

  /** Leaves the list of peers and ends the session's claims. */
  end(): Promise<Reply<Sent>> {
    return this.send({ kind: 'broadcast_end' })
  }
}

/** A box, as the holder of a token or as the local OS user. */
export class Client extends Participant {
  readonly #target: Target

  constructor(options?: ClientOptions) {
    const target = targetOf(options)
    super(target)
    this.#target = target
  }

  /** Starts a session, or resumes the caller's own with that `sessionId`. */
  async openSession(body: {
    profile: string
    sessionId?: string
  }): Promise<Reply<{ session: Session; controls: Controls }>> {
    const reply = await this.request<{ agent: Agent; token: string; controls: Controls }>({
      path: '/v1/sessions',
      body,
    })
    if (!reply.ok) return reply
    const { agent, token, controls } = reply
    return { ok: true, session: new Session({ ...this.#target, token }, agent), controls }
  }

  /** A page of the box's traffic, oldest first. */
  messages(query: { repo?: string; session?: string; kind?: MessageKind; after?: string } = {}): Promise<Reply<Page>> {
    return this.request({ path: '/v1/messages', query })
  }

  message(messageId: string): Promise<Reply<{ message: Message; thread: readonly Message[] }>> {
    return this.request({ path: `/v1/messages/${encodeURIComponent(messageId)}` })
  }

  /** A page of what one session sent and received. */
  transcript(agent: string, query: { after?: string } = {}): Promise<Reply<Page & { agent: Agent }>> {
    return this.request({ path: `/v1/sessions/${encodeURIComponent(agent)}/transcript`, query })
  }

  /** Follows the box until `signal` fires, with no gap over a restart. A lasting refusal is thrown as `Refused`. */
  events(following?: Following): AsyncGenerator<BoxEvent> {
    return followEvents(this.#target, following)
  }
}
