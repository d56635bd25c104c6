import { z } from 'zod'
import { BLACKOUT } from '../../guard/controls.js'
import { type Call, READ_ONLY, verb } from '../../guard/verb.js'
import type { MessageRow } from '../../store/schema/bus.js'
import { statement } from '../../store/sql.js'
import { markDelivered, readableMail } from '../mail.js'
import { findMember } from '../members.js'
import { inboxTopic } from '../messages.js'
import { presentAll } from '../present.js'
import { keyOfCaller, markLive, SEEN_PRECISION } from '../sessions.js'
import { cursorSchema, nextCursor, waitSchema } from './paging.js'
import { SENDERS } from './send.js'

const SENT_SHOWN = 20

const SENT = statement((db, p: { key: string }) =>
  db
    .selectFrom('messages')
    .selectAll()
    .where('sender', '=', p.key)
    .where((row) => row.not(row('kind', 'in', ['receipt', 'notice'])))
    .where('destination', '<>', '*')
    .orderBy('cursor', 'desc')
    .limit(SENT_SHOWN),
)
const LAST_READ = statement((db, p: { key: string }) =>
  db
    .selectFrom('messages')
    .select('cursor')
    .where('recipient', '=', p.key)
    .where('state', 'in', ['delivered', 'answered'])
    .orderBy('cursor', 'desc')
    .limit(1),
)

/** A session that only reads its mail is alive too. */
async function noteSignOfLife(call: Call, key: string): Promise<void> {
  const member = await findMember(call.store, key)
  if (member?.state !== 'live' || Date.now() - member.seen_at < SEEN_PRECISION) return
  await call.commit(async (commit) => markLive(commit, (await findMember(commit, key)) ?? member))
}

async function takeMail(call: Call, key: string, after?: number): Promise<MessageRow[]> {
  const seen = await readableMail(call.store, key, after)
  if (!seen.some(({ state }) => state === 'queued')) return seen
  // Read again under the lock: another reader, an expiry or a blackout may have come between.
  return call.commit(async (commit) => {
    const rows = await readableMail(commit, key, after)
    await markDelivered(commit, rows)
    return rows
  })
}

export const inbox = verb({
  name: 'inbox',
  summary: 'Read unread mail and mark it delivered, or replay all mail after a cursor.',
  allow: SENDERS,
  input: z.object({ after: cursorSchema.optional(), wait: waitSchema }),
  async run({ after, wait }, call) {
    const key = keyOfCaller(call.caller)
    await noteSignOfLife(call, key)
    const start = after ?? (await call.store.one(LAST_READ, { key }))?.cursor
    const rows = await call.wait({
      topics: [inboxTopic(key), BLACKOUT.topic],
      seconds: wait,
      read: () => takeMail(call, key, after),
      until: (found) => found.length > 0,
    })
    return { messages: await presentAll(call.store, rows), cursor: nextCursor(rows, start) }
  },
})

export const sent = verb({
  name: 'sent',
  summary: "List the caller's newest direct messages, with their delivery states.",
  allow: SENDERS,
  input: z.object({}),
  unrecorded: READ_ONLY,
  run: async (_input, { store, caller }) => ({
    messages: await presentAll(store, await store.all(SENT, { key: keyOfCaller(caller) })),
  }),
})
