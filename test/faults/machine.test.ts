// What can go wrong with the machine under a box. `FAULT_ROUNDS` and `SEED` give a longer or a different run.
import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { connect } from 'node:net'
import { join as joinPath } from 'node:path'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { sweepBus } from '../../src/bus/feature.js'
import { spawnBox, testBox } from '../support/box.js'
import { travel } from '../support/clock.js'
import { scratch } from '../support/files.js'
import { join, untilKnown } from '../support/fleet.js'
import { verifyLedger } from '../support/ledger-check.js'
import { allMessages } from '../support/pages.js'

const ROUNDS = Number(process.env.FAULT_ROUNDS ?? 5)
const config = { limits: { sendsPerMinute: 1e6, inbox: 1e6 } }
const idsOf = (messages) => messages.filter(({ kind }) => kind === 'message').map(({ messageId }) => messageId)
const bulky = (id) => `${id} `.padEnd(4000, 'lorem ipsum ')

test('kill -9 of a host or the hub at random points loses and doubles nothing', {
  timeout: ROUNDS * 40_000,
}, async () => {
  const hub = await spawnBox({ config })
  const boxes = [
    hub,
    await join(hub, await spawnBox({ config }), 'north'),
    await join(hub, await spawnBox({ config }), 'south'),
  ]
  const [ada, bob] = [await boxes[1].session('ada'), await boxes[2].session('bob')]
  await untilKnown(boxes[1], bob)

  const sent = []
  const send = (id) => ada.dm(bob, id, { id })
  const plan = fc.record({ victim: fc.nat(2), after: fc.nat(40), delay: fc.nat(15) })
  for (const { victim, after, delay } of fc.sample(plan, ROUNDS)) {
    for (let index = 0; index <= after + 10; index++) {
      if (index === after) setTimeout(boxes[victim].kill, delay)
      if (!(await send(sent[sent.push(`m${sent.length}`) - 1])).ok) break
    }
    await boxes[victim].exited
    boxes[victim] = await spawnBox({ home: boxes[victim].home.dir, port: boxes[victim].port })
    // Its sender cannot know whether the last one was stored.
    expect(await send(sent.at(-1))).toMatchObject({ ok: true })
  }
  await expect
    .poll(async () => idsOf(await allMessages(bob, '/v1/inbox')), { timeout: 60_000, interval: 200 })
    .toEqual(sent)
  for (const box of boxes) await verifyLedger(box)
})

test('on a full disk a send is refused, and with room again nothing is missing', async (context) => {
  const home = scratch()
  const mount = 'mount -t tmpfs -o size=8m tmpfs "$0" && head -c 5000000 /dev/zero > "$0/ballast" && exec "$@"'
  const wrap = ['unshare', '--map-root-user', '--mount', 'sh', '-c', mount, home]
  context.skip(spawnSync(wrap[0], [...wrap.slice(1), 'true']).status !== 0, 'a small disk needs Linux mount namespaces')
  const box = await spawnBox({ home, wrap })
  const [ada, bob] = [await box.session('ada'), await box.session('bob')]

  const accepted = []
  let reply = { ok: true }
  while (reply.ok && accepted.length < 500) {
    const id = `m${accepted.length}`
    reply = await ada.dm(bob, bulky(id), { id })
    if (reply.ok) accepted.push(id)
  }
  expect(reply).toMatchObject({ error: 'unavailable', message: 'The database is not available.' })
  expect(idsOf(await allMessages(box.owner, '/v1/messages'))).toEqual(accepted)

  rmSync(joinPath(box.home.dir, 'ballast'))
  expect(await ada.dm(bob, 'room again', { id: 'last' })).toMatchObject({ ok: true })
  expect(idsOf(await allMessages(box.owner, '/v1/messages'))).toEqual([...accepted, 'last'])
  const env = { SIGNALBOX_URL: box.url, SIGNALBOX_TOKEN: box.owner.token }
  await verifyLedger({ cli: (args) => box.cli(args, { env }) })
})

test('a reader that never reads holds one page, and holds up neither senders nor a shutdown', async () => {
  const box = await testBox({ config })
  const [ada, bob] = [await box.session('ada'), await box.session('bob')]
  const accepted = once(box.door.app.server, 'connection')
  const reader = connect(Number(new URL(box.url).port), '127.0.0.1').pause()
  onTestFinished(() => void reader.destroy())
  reader
    .on('error', () => {})
    .write(`GET /v1/events?after=0 HTTP/1.1\r\nHost: box\r\nAuthorization: Bearer ${box.owner.token}\r\n\r\n`)
  const [socket] = await accepted

  // 16 MB, which is more than the system's own buffers take.
  for (let batch = 0; batch < 80; batch++) {
    const replies = await Promise.all(Array.from({ length: 50 }, (_, index) => ada.dm(bob, bulky(`${batch}-${index}`))))
    expect(replies.every(({ ok }) => ok)).toBe(true)
  }
  expect(socket.bytesWritten).toBeLessThan(12_000_000)
  expect(socket.writableLength).toBeLessThan(1_000_000)
  await box.close()
  expect(socket.destroyed).toBe(true)
})

test('a clock that jumps reorders nothing, and what it expires is reported', async () => {
  const box = await testBox({ config })
  const [ada, bob] = [await box.session('ada'), await box.session('bob')]
  const sent = []
  for (const hours of fc.sample(fc.integer({ min: -60, max: 60 }), 8 * ROUNDS)) {
    const id = `m${sent.length}`
    expect(await ada.dm(bob, id, { id })).toMatchObject({ ok: true })
    sent.push(id)
    travel({ hours })
    await box.services.pipeline.runAsBox(sweepBus)
    if (hours % 2 === 0) await bob.inbox()
  }
  const expired = (await allMessages(box.owner, '/v1/messages', { kind: 'notice' })).map(
    ({ notice }) => notice.messageId,
  )
  expect(expired.length).toBeGreaterThan(0)
  expect(idsOf(await allMessages(bob, '/v1/inbox'))).toEqual(sent.filter((id) => !expired.includes(id)))
  await verifyLedger(box)
})
