import { expect, test } from 'vitest'
import { testBox } from '../support/box.js'
import { join, untilKnown } from '../support/fleet.js'
import { postgresDatabase } from '../support/postgres.js'
import { tcpProxy } from '../support/proxy.js'

const PATIENT = { timeout: 100_000, interval: 250 }

test('over a half-open connection to the database a send is refused, and its retry is stored once', {
  timeout: 150_000,
}, async (context) => {
  const url = new URL(await postgresDatabase(context))
  const proxy = await tcpProxy(Number(url.port))
  url.port = String(proxy.port)
  const box = await testBox({ database: url.href, logLevel: 'silent' })
  const [ada, bob] = [await box.session('ada'), await box.session('bob')]
  const send = () => ada.dm(bob, 'hello', { id: 'm1' })
  proxy.freeze()
  expect(await send()).toMatchObject({ error: 'unavailable', message: 'The database is not available.' })
  await expect.poll(send, PATIENT).toMatchObject({ ok: true })
  await expect.poll(async () => (await bob.get('/v1/inbox', { after: 0 })).messages?.length, PATIENT).toBe(1)
})

test('a host finds out that its connection to the hub is half open, and sends again', {
  timeout: 150_000,
}, async () => {
  const hub = await testBox()
  const proxy = await tcpProxy(Number(new URL(hub.url).port))
  const host = await join(hub, await testBox({ logLevel: 'silent' }), 'north', proxy.url)
  const [ada, bob] = [await host.session('ada'), await hub.session('bob')]
  await untilKnown(host, bob)
  proxy.freeze()
  await ada.dm(bob, 'hello')
  await expect.poll(async () => (await bob.inbox({ after: 0 })).length, PATIENT).toBe(1)
})
