import { expect, test } from 'vitest'
import { testBox } from '../support/box.js'
import { DIALECTS, databaseFor } from '../support/postgres.js'

test('an admin cannot make an owner, revoke one or take the name of one', async () => {
  const box = await testBox({ config: { breaker: { limit: 10 } } })
  const admin = await box.user('ann', 'admin')
  const [owner] = (await admin.get('/v1/tokens')).tokens
  for (const reply of [
    await admin.post('/v1/tokens', { name: 'mal', role: 'owner' }),
    await admin.post('/v1/tokens', { name: owner.name, role: 'member' }),
    await admin.delete(`/v1/tokens/${owner.id}`),
  ]) {
    expect(reply).toMatchObject({ error: 'not_authorized' })
  }
  expect(await admin.post('/v1/tokens', { name: 'pat', role: 'admin' })).toMatchObject({ ok: true })
})

test('a token is stored only as its hash', async () => {
  const box = await testBox()
  const { token } = await box.user('pat')
  const rows = await box.services.store.db.selectFrom('tokens').selectAll().execute()
  expect(rows).toHaveLength(2)
  expect(JSON.stringify([rows, await box.records()])).not.toContain(token.slice(4))
})

test.for(DIALECTS)(
  "on %s, revoking a token ends its streams and its sessions' polls on every replica",
  async (dialect, context) => {
    const database = await databaseFor(dialect, context)
    const box = await testBox({ database })
    const other = database ? await testBox({ database }) : box
    const pat = await box.user('pat')
    const { token } = await pat.post('/v1/sessions', { profile: 'ada' })
    const polling = other.as(token).get('/v1/inbox', { wait: 60 })
    const stream = await fetch(`${other.url}/v1/events`, { headers: { authorization: `Bearer ${pat.token}` } })
    await box.owner.delete(`/v1/tokens/${pat.id}`)
    await box.owner.post('/v1/note', { text: 'too late' })
    expect(await polling).toMatchObject({ error: 'unauthenticated' })
    expect(await stream.text()).not.toContain('too late')
    expect(await other.as(pat.token).get('/v1/peers')).toMatchObject({ error: 'unauthenticated' })
  },
)
