import { LIMITS } from '../core/limits.js'
import type { Decision, Draft, Notice, Work } from '../core/message.js'
import { quoteName } from '../core/quote.js'
import { refuse } from '../core/refusal.js'
import type { Commit } from '../ledger/commit.js'
import type { MessageRow, OverlapRow } from '../store/schema/bus.js'
import { HERE } from './address.js'
import { claimsOf } from './claims.js'
import { notify } from './deliveries.js'
import type { Member } from './members.js'
import { bodyOf } from './messages.js'
import { isAbout, recentNotes } from './notes.js'
import { saveOverlap } from './overlap.js'
import { placeIn } from './places.js'
import { openOverlapsWith, updateOverlap } from './releases.js'

/** What an ack will settle. Nothing is written before `apply`. */
export interface AckPlan {
  /** The files concerned, for the peer to see. */
  readonly work?: Work
  apply(ack: MessageRow): Promise<void>
}

/** The sender's overlaps with the peer: those of the warning that named this id, or else all that stand. */
async function overlapsAcked(commit: Commit, sender: Member, peer: Member, id?: string): Promise<OverlapRow[]> {
  const all = await commit.db
    .selectFrom('overlaps')
    .selectAll()
    .where('member', '=', sender.key)
    .where('peer', '=', peer.key)
    .execute()
  const named = all.filter(({ message_id }) => message_id === id)
  const standing = (named.length > 0 ? named : all).filter(({ released_at }) => released_at === null)
  return standing.length > 0 ? standing : named
}

async function refuseWithoutDecisionNote(
  commit: Commit,
  sender: Member,
  overlaps: readonly OverlapRow[],
): Promise<void> {
  for (const { repo, file, level, agreed, released_at } of overlaps) {
    if (level !== 'deny' || agreed || released_at !== null || !commit.policy.isProtected(file)) continue
    const own = (await recentNotes(commit, repo)).filter((note) => note.sender === sender.key)
    if (own.some((note) => bodyOf(note).scope === 'decision' && isAbout(note, file))) continue
    refuse(
      'tracing_gap',
      `${quoteName(file)} is protected, and you have recorded no decision about it.`,
      `First call note with scope "decision", a context and files [${quoteName(file)}]. Then ack with ignore again.`,
    )
  }
}

/** A session can wait for files that it read of in a broadcast, without ever having been warned. */
async function awaitUnwarned(
  commit: Commit,
  sender: Member,
  peer: Member,
  ack: MessageRow,
  files: readonly string[],
): Promise<void> {
  const claims = (await claimsOf(commit, peer.key)).filter(({ file }) => files.includes(file))
  for (const { repo, file, touched_at } of claims) {
    const tree = (await placeIn(commit, sender.key, repo))?.tree ?? ''
    const place = { member: sender.key, peer: peer.key, repo, file, tree }
    const told = { message_id: ack.thread, touched_at, told_at: commit.now, released_at: null }
    await saveOverlap(commit, { ...place, ...told, level: 'notice', decision: 'wait', agreed: 0 })
  }
}

async function remind(commit: Commit, sender: Member, id: string, notice: Notice): Promise<void> {
  await commit.db
    .insertInto('reminders')
    .values({ member: sender.key, message_id: id, notice: JSON.stringify(notice) })
    .onConflict((conflict) => conflict.doNothing())
    .execute()
}

/** `adjust` also gives way: whoever it is sent to may go ahead on the files that they were warned of. */
async function giveWay(commit: Commit, sender: Member, asker: Member): Promise<void> {
  for (const overlap of await openOverlapsWith(commit, sender.key)) {
    if (overlap.member === asker.key) await updateOverlap(commit, overlap, { agreed: 1 })
  }
}

export async function planAck(
  commit: Commit,
  sender: Member,
  peer: Member,
  draft: Draft,
  reference: MessageRow | undefined,
): Promise<AckPlan> {
  // No budget holds an ack, so this is what keeps two agents from trading them for ever.
  if (reference?.kind === 'ack') refuse('invalid_state', 'An ack needs no ack.', 'Carry on with your work.')
  const decision = draft.decision as Decision
  const overlaps = sender.host === HERE ? await overlapsAcked(commit, sender, peer, reference?.id) : []
  if (decision === 'ignore') await refuseWithoutDecisionNote(commit, sender, overlaps)
  const files = overlaps.map(({ file }) => file)

  return {
    work: overlaps[0] && { repo: overlaps[0].repo, files: files.slice(0, LIMITS.files) },
    async apply(ack) {
      if (decision === 'adjust' && peer.host === HERE) await giveWay(commit, sender, peer)
      if (sender.host !== HERE) return
      for (const overlap of overlaps) await updateOverlap(commit, overlap, { decision })
      if (decision === 'todo')
        await remind(commit, sender, reference?.id ?? ack.id, { code: 'todo', peer: peer.handle, files })
      if (decision !== 'wait') return
      if (overlaps.length === 0) {
        const named = draft.work?.files ?? (reference && bodyOf(reference).work?.files) ?? []
        await awaitUnwarned(commit, sender, peer, ack, named)
      } else if (overlaps.every(({ released_at }) => released_at !== null)) {
        await notify(commit, sender, { code: 'released', peer: peer.handle, files })
      }
    },
  }
}
