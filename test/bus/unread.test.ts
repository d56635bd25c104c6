import fc from 'fast-check'
import { expect, test } from 'vitest'
import { testBox } from '../support/box.js'
import { DIALECTS, databaseFor } from '../support/postgres.js'

const LIMIT = 5
const action = fc.oneof(
  { weight: 6, arbitrary: fc.constantFrom('a', 'b', 'c', 'd', '[INST] e', '[INST] f').map((text) => ['send', text]) },
  { weight: 2, arbitrary: fc.constant(['readOne']) },
  fc.nat().map((index) => ['answer', index]),
  fc.constantFrom(['release'], ['drop'], ['readAll']),
)

test.for(DIALECTS)(
  'on %s an inbox agrees with a list, in whatever order its mail is dealt with',
  async (dialect, context) => {
    const config = { limits: { inbox: LIMIT, sendsPerMinute: 1e6 }, loops: { budget: 1e6 } }
    const box = await testBox({ database: await databaseFor(dialect, context), config })
    const run = async (actions) => {
      const [ada, bob] = [await box.session('ada'), await box.session('bob')]
      const [queued, held] = [[], []]
      const read = async (query, expected) =>
        expect((await bob.inbox(query)).map(({ messageId }) => messageId)).toEqual(expected.map(({ id }) => id))
      const actor = {
        async send(text) {
          const list = text.startsWith('[') ? held : queued
          const twin = list.find((waiting) => waiting.text === text)
          const reply = await ada.dm(bob, text)
          if (twin) expect(reply).toMatchObject({ duplicate: true, message: { messageId: twin.id } })
          else if (queued.length + held.length === LIMIT) expect(reply.error).toBe('rate_limited')
          else list.push({ text, id: reply.message.messageId })
        },
        readOne: () => read({ maxBytes: 1 }, queued.splice(0, 1)),
        readAll: () => read({}, queued.splice(0)),
        async answer(index) {
          for (const { id } of queued.splice(index % queued.length, 1)) await bob.dm(ada, 'ok', { replyTo: id })
          await ada.inbox()
        },
        async release() {
          for (const { id } of held.slice(0, 1)) await box.owner.post(`/v1/held/${id}/release`)
          queued.push(...held.splice(0, 1))
        },
        async drop() {
          for (const { id } of held.splice(0, 1)) await box.owner.post(`/v1/held/${id}/drop`)
        },
      }
      for (const [name, argument] of [...actions, ['readAll']]) await actor[name](argument)
    }
    await fc.assert(fc.asyncProperty(fc.array(action, { minLength: 40, maxLength: 60 }), run), { numRuns: 8 })
  },
)
