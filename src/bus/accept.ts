import { isDeepStrictEqual } from 'node:util'
import type { Delivery, Draft, Work } from '../core/message.js'
import type { PolicyInput } from '../core/policy.js'
import { refuse } from '../core/refusal.js'
import { BLACKOUT } from '../guard/controls.js'
import type { Commit } from '../ledger/commit.js'
import type { MessageRow } from '../store/schema/bus.js'
import { statement } from '../store/sql.js'
import { HERE, keyOfId, SELF, type Self } from './address.js'
import { applyBroadcast } from './broadcasts.js'
import { markDelivery, recordWithheld, tellSender } from './deliveries.js'
import { permit, resolveRecipient } from './directory.js'
import { nextTurn } from './loops.js'
import { enrol, findMember, type Member, partyOf } from './members.js'
import {
  type Body,
  bodyOf,
  type Composed,
  compose,
  findMessage,
  type NewMessage,
  storeMessage,
  textOf,
} from './messages.js'
import { currentPlace } from './places.js'
import { isDirect, type Prepared } from './prepare.js'
import { markEnded, markLive } from './sessions.js'
import { planAck } from './settle.js'

/** What a message that another box has already accepted brings with it. */
export interface Relayed extends Pick<NewMessage, 'salt' | 'lifetime'> {
  readonly ts: number
  readonly wakeable?: boolean
  /** The hub has accepted it, so a full inbox is no longer a reason to refuse. */
  readonly fromHub: boolean
}

export interface AcceptOptions {
  readonly recipient?: Member
  /** Only an explicit rule of the policy may allow it. */
  readonly explicit?: boolean
  /** It is an agent's answer to a call that the policy allowed, so neither the policy nor a full inbox refuses it. */
  readonly solicited?: boolean
  readonly relayed?: Relayed
}

export interface Accepted {
  readonly row: MessageRow
  readonly body: Body
  readonly recipient?: Member
  /** It was stored before: a retry, or the twin of an unread message. */
  readonly duplicate?: true
}

const UNREAD_TWIN = statement((db, p: { recipient: string | null; fingerprint: string | null }) =>
  db.selectFrom('messages').selectAll().where('recipient', '=', p.recipient).where('fingerprint', '=', p.fingerprint),
)

/** Whether a draft says what a stored message says. The box may have filled in what the draft leaves out. */
function isRetryOf(row: MessageRow, { draft, kind, text }: Prepared, to: string | undefined): boolean {
  const body = bodyOf(row)
  const stored = textOf(row)
  const sameText =
    row.salt === null || isDeepStrictEqual([stored?.parts, stored?.context], [text?.parts, text?.context])
  const given = Object.entries(draft.work ?? {}).filter(([, value]) => value !== undefined)
  return (
    sameText &&
    kind === row.kind &&
    draft.referenceMessageId === body.referenceMessageId &&
    draft.decision === body.decision &&
    (draft.scope ?? body.scope) === body.scope &&
    (draft.contextId ?? row.thread) === row.thread &&
    (to ?? row.recipient) === row.recipient &&
    given.every(([name, value]) => isDeepStrictEqual(value, body.work?.[name as keyof Work]))
  )
}

/** The stored message that a draft repeats. It refuses an id that is taken by anything else. */
export async function findRetry(commit: Commit, sender: Member, prepared: Prepared): Promise<Accepted | undefined> {
  const { messageId, to } = prepared.draft
  const row = messageId === undefined ? undefined : await findMessage(commit, messageId)
  if (!row) return undefined
  // A handle may mean someone else by now, so it is compared with whom the message went to.
  const recipient = row.recipient === null ? undefined : await findMember(commit, row.recipient)
  const namesRecipient = [recipient?.handle, recipient?.local_id, recipient?.profile, bodyOf(row).toHandle].includes(to)
  const key = to === undefined || namesRecipient ? undefined : (keyOfId(to, await SELF.read(commit)) ?? to)
  if (row.sender === sender.key && isRetryOf(row, prepared, key)) return { row, body: bodyOf(row), duplicate: true }
  const message = 'This messageId already belongs to a different message.'
  return refuse('invalid_state', message, 'Use a new messageId, or leave it out.', { fields: ['messageId'] })
}

function mayAnswer(sender: Member, row: MessageRow): boolean {
  if (row.kind === 'receipt') return false
  if (row.sender === sender.key || row.recipient === null) return true
  if (row.recipient === sender.key) return sender.host !== HERE || (row.state !== 'held' && row.state !== 'dropped')
  // The people of this box can read all of its traffic, and may join any thread.
  return sender.type === 'person' && sender.host === HERE
}

async function findReference(commit: Commit, sender: Member, draft: Draft): Promise<MessageRow | undefined> {
  if (draft.referenceMessageId === undefined) return undefined
  const row = await findMessage(commit, draft.referenceMessageId)
  if (row && mayAnswer(sender, row)) return row
  // What another host's agent answers may never have left that host, or may be older than this one's joining.
  if (!row && sender.host !== HERE && draft.to) return undefined
  const remediate = 'Use the id of a message that was sent to you, or the id that a warning gave you.'
  return refuse('not_found', 'You have no message with that id to answer.', remediate)
}

async function findRecipient(commit: Commit, sender: Member, draft: Draft, reference?: MessageRow): Promise<Member> {
  if (draft.to) return resolveRecipient(commit, sender, draft.to)
  const key = reference?.sender === sender.key ? (reference.recipient ?? sender.key) : reference?.sender
  const member = key === undefined || reference?.kind === 'notice' ? undefined : await findMember(commit, key)
  return member ?? refuse('invalid_state', 'A notice from Signalbox takes no answer.', 'Carry on with your work.')
}

function refuseIfFull(commit: Commit, recipient: Member): void {
  const limit = commit.config.limits.inbox
  if (recipient.unread < limit) return
  const message = `The inbox of ${recipient.handle} is full: ${limit} messages wait in it. Yours was not stored.`
  refuse('rate_limited', message, 'Send it again once that agent has read its mail.')
}

/** The state that a message starts in. A broadcast or a note has none unless something stops it. */
async function firstDelivery(
  commit: Commit,
  { kind, screen }: Prepared,
  recipient: Member | undefined,
  loopStopped: boolean,
): Promise<Delivery | undefined> {
  // Mail for another host is for that host's screen to judge.
  const readHere = recipient ? recipient.host === HERE : kind === 'note'
  if (screen?.verdict === 'hold' && readHere) return { state: 'held', reason: 'screen' }
  if (recipient?.host !== HERE && (await BLACKOUT.read(commit)).on) return { state: 'withheld' }
  if (loopStopped) return { state: 'held', reason: 'loop' }
  return recipient && { state: 'queued' }
}

function messageOf(sender: Member, { draft, kind, text, screen }: Prepared, relayed?: Relayed): NewMessage {
  const { referenceMessageId, work, decision } = draft
  const scope = kind === 'note' ? (draft.scope ?? 'note') : draft.scope
  const body = { ts: relayed?.ts, referenceMessageId, work, decision, scope, screen, wakeable: relayed?.wakeable }
  const { salt, lifetime } = relayed ?? {}
  return { id: draft.messageId, kind, sender, thread: draft.contextId, body, text, salt, lifetime }
}

async function store(commit: Commit, sender: Member, composed: Composed, input?: PolicyInput): Promise<MessageRow> {
  const member = await enrol(commit, sender)
  if (composed.row.kind !== 'broadcast_end') await markLive(commit, member)
  const row = await storeMessage(commit, composed, input)
  if (row.state === 'withheld') recordWithheld(commit, [row.kind])
  return row
}

function questionOf(sender: Member, recipient: Member, self: Self, explicit?: boolean): PolicyInput {
  return { from: partyOf(sender, self), to: partyOf(recipient, self), explicit }
}

async function acceptDirect(
  commit: Commit,
  sender: Member,
  prepared: Prepared,
  options: AcceptOptions,
): Promise<Accepted> {
  const { draft, kind } = prepared
  const { relayed } = options
  const reference = await findReference(commit, sender, draft)
  const addressed = options.recipient ?? (await findRecipient(commit, sender, draft, reference))
  const recipient = (await findMember(commit, addressed.key)) ?? addressed
  if (recipient.key === sender.key) {
    refuse('not_authorized', 'You cannot send a message to yourself.', 'Name a peer, or write a note.')
  }
  const question = options.solicited ? {} : questionOf(sender, recipient, await SELF.read(commit), options.explicit)
  await permit(commit, question)
  const ack = kind === 'ack' ? await planAck(commit, sender, recipient, draft, reference) : undefined
  const turn = await nextTurn(commit, sender, recipient)
  // An ack counts as a turn but is never held: it wakes nobody, and a protected file may wait on it.
  const loopStopped = kind !== 'ack' && turn?.stopped === true
  const delivery = await firstDelivery(commit, prepared, recipient, loopStopped)

  const message = messageOf(sender, prepared, relayed)
  const composed = compose(commit, {
    ...message,
    recipient,
    thread: message.thread ?? reference?.thread,
    state: delivery?.state,
    body: { ...message.body, work: draft.work ?? ack?.work, reason: delivery?.reason },
  })
  const twin = relayed || composed.row.state !== 'queued' ? undefined : await commit.one(UNREAD_TWIN, composed.row)
  if (twin) return { row: twin, body: bodyOf(twin), recipient, duplicate: true }
  if (!relayed?.fromHub && !options.solicited) refuseIfFull(commit, recipient)

  await enrol(commit, recipient)
  const row = await store(commit, sender, composed, question)
  if (delivery && delivery.state !== 'queued' && (relayed || delivery.state === 'withheld')) {
    await tellSender(commit, row, delivery)
  }
  if (reference?.recipient === sender.key && reference.sender === recipient.key) {
    await markDelivery(commit, reference, { state: delivery?.state === 'withheld' ? 'delivered' : 'answered' })
  }
  await turn?.save()
  await ack?.apply(row)
  return { row, body: composed.body, recipient }
}

async function acceptPublic(
  commit: Commit,
  sender: Member,
  prepared: Prepared,
  { relayed }: AcceptOptions,
): Promise<Accepted> {
  const { draft, kind } = prepared
  const delivery = await firstDelivery(commit, prepared, undefined, false)
  const repo = draft.work?.repo ?? (relayed ? undefined : (await currentPlace(commit, sender.key))?.repo || undefined)
  const message = messageOf(sender, prepared, relayed)
  const body = { ...message.body, work: repo ? { ...draft.work, repo } : draft.work, reason: delivery?.reason }
  const composed = compose(commit, { ...message, state: delivery?.state, body })
  const row = await store(commit, sender, composed)

  const member = await enrol(commit, sender)
  if (kind === 'broadcast' && member.type === 'session') await applyBroadcast(commit, member, row, composed.body)
  if (kind === 'broadcast_end' && member.type === 'session') await markEnded(commit, member)
  return { row, body: composed.body }
}

/**
 * The store half of a send, for every sender: sessions, people, registered agents and other hosts' agents.
 * It refuses before it writes, so a caller can catch the refusal and go on with the same commit.
 */
export async function accept(
  commit: Commit,
  sender: Member,
  prepared: Prepared,
  options: AcceptOptions = {},
): Promise<Accepted> {
  const retry = await findRetry(commit, sender, prepared)
  return retry ?? (isDirect(prepared.kind) ? acceptDirect : acceptPublic)(commit, sender, prepared, options)
}
