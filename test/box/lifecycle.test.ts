import { once } from 'node:events'
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { startBox } from '../../src/box/box.js'
import { lockHome } from '../../src/box/lock.js'
import { call } from '../../src/client/transport.js'
import { homeAt } from '../../src/core/home.js'
import { spawnBox, testBox } from '../support/box.js'
import { signalbox } from '../support/cli.js'
import { scratch } from '../support/files.js'
import { verifyLedger } from '../support/ledger-check.js'
import { allMessages } from '../support/pages.js'
import { postgresDatabase } from '../support/postgres.js'

function inHome(home = scratch()) {
  const run = (...args) => signalbox([...args, '--json'], { env: { SIGNALBOX_HOME: home } })
  onTestFinished(() => run('down'))
  return { home, run }
}

test('the home and the owner token are private, and a second box is refused', async () => {
  const box = await spawnBox()
  expect(statSync(box.home.dir).mode & 0o777).toBe(0o700)
  expect(statSync(box.home.ownerToken).mode & 0o777).toBe(0o600)
  expect(await box.cli(['up'])).toMatchObject({ code: 1, stderr: expect.stringContaining(`at ${box.url}`) })
  const { run } = inHome()
  expect((await run('up', '--port', String(box.port))).json().message).toBe(`Port ${box.port} is in use.`)
  expect((await run('up', '--port', 'many')).code).toBe(2)
})

test('down holds until up, and up takes the place of a box that started on demand', async () => {
  const { home, run } = inHome()
  expect((await run('status')).json().message).toBe('No box is running.')
  await run('who')
  expect((await run('status')).json().onDemand).toBe(true)
  const box = await spawnBox({ home })
  expect((await run('status')).json()).toMatchObject({ onDemand: false, pid: box.child.pid })
  expect((await run('down')).json().wasRunning).toBe(true)
  expect(await box.exited).toEqual([0, null])
  expect((await run('who')).code).toBe(1)
  await spawnBox({ home })
  expect((await run('who')).code).toBe(0)
})

test('up leaves alone a box that is still starting', async () => {
  const { home, run } = inHome()
  const paths = homeAt(home)
  const lock = await lockHome(paths)
  // Stands in for the socket of a box that does not answer yet, and tells when the second `up` has called.
  const early = createServer((socket) => socket.destroy()).listen(paths.socket)
  const second = run('up', '--port', '0')
  await once(early, 'connection')
  await new Promise((resolve) => early.close(resolve))
  const box = await startBox({ home: paths, lock, port: 0 })
  expect(await Promise.race([second.then((ran) => ran.json().message), box.closed])).toContain(`at ${box.url}`)
})

test('a home that was last run on PostgreSQL does not fall back to its embedded database', async (context) => {
  const { home, run } = inHome()
  await (await testBox({ home })).close()
  const box = await spawnBox({ home, args: ['--database', await postgresDatabase(context)] })
  expect((await run('backup', join(home, 'hub.db'))).json().remediate).toContain('--database')
  await box.kill()
  expect((await run('who')).code).toBe(1)
})

test('a home whose path is too long for a socket works too', async () => {
  const home = join(scratch(), 'deep'.repeat(30))
  mkdirSync(home)
  const box = await spawnBox({ home })
  expect((await box.cli(['status'])).code).toBe(0)
  await box.kill('SIGTERM')
  expect(existsSync(box.home.socketPointer)).toBe(false)
})

test('a graceful shutdown answers the polls that are open', async () => {
  const box = await spawnBox()
  const ada = await box.session('ada')
  const polling = ada.get('/v1/inbox', { wait: 50 })
  await ada.get('/v1/peers')
  await box.kill('SIGTERM')
  expect(await polling).toMatchObject({ ok: true, messages: [] })
})

test('on the socket the caller is the OS user, or the session that it names', async () => {
  const box = await testBox()
  const socketPath = box.home.socket
  expect(await call({ socketPath }, { path: '/v1/status' })).toMatchObject({ you: { role: 'owner' } })
  const noted = await call({ socketPath, session: 's1' }, { path: '/v1/note', body: { text: 'No registration.' } })
  expect(noted.message.agent.sessionId).toBe('s1')
  const overTcp = await fetch(`${box.url}/v1/peers`, { headers: { 'signalbox-session': 's1' } })
  expect(overTcp.status).toBe(401)
  expect(await box.owner.post('/v1/shutdown')).toMatchObject({ error: 'not_authorized' })
})

test('after kill -9 under 50 senders, every accepted message is there exactly once and the ledger verifies', async () => {
  const config = { limits: { sendsPerMinute: 1e6, inbox: 1e6 } }
  let box = await spawnBox({ config })
  const reader = await box.session('reader')
  const senders = await Promise.all(Array.from({ length: 50 }, () => box.session('sender')))
  const accepted = new Set()
  for (const round of [1, 2]) {
    const sending = senders.map(async ({ token }, sender) => {
      for (let index = 0; index < 2000; index++) {
        const id = `${round}-${sender}-${index}`
        const reply = await box.as(token).post('/v1/dm', { to: reader.id, text: id, id })
        if (!reply.ok) return
        if (accepted.add(id).size === round * 700) box.kill()
      }
    })
    await Promise.all(sending)
    await box.exited
    box = await spawnBox({ home: box.home.dir })
  }
  const stored = (await allMessages(box.owner, '/v1/messages')).map(({ messageId }) => messageId)
  expect(accepted.size).toBeGreaterThanOrEqual(1400)
  expect(new Set(stored).size).toBe(stored.length)
  expect([...accepted].filter((id) => !stored.includes(id))).toEqual([])
  const records = await verifyLedger(box)
  expect(records.filter(({ kind }) => kind === 'message').map(({ detail }) => detail.messageId)).toEqual(stored)
})

test('a bad file stops a start in the foreground, by line and key', async () => {
  const { home, run } = inHome()
  writeFileSync(join(home, 'signalbox.yaml'), 'limits:\n  inbox: 5\n  sendsPerMinit: 3\n')
  expect((await run('up', '--port', '0')).json().message).toMatch(
    /signalbox\.yaml, line 3: limits\.sendsPerMinit: is not a known key/,
  )
  expect((await run('who')).code).toBe(0)
  expect((await run('status')).json().alarms).toEqual([expect.stringContaining('line 3')])
})
