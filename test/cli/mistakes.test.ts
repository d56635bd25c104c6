import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { testBox } from '../support/box.js'
import { bin, signalbox } from '../support/cli.js'
import { root, scratch } from '../support/files.js'

test('a missing token or a malformed SIGNALBOX_URL is told by its variable', async () => {
  const { url } = await testBox()
  const run = async (command, SIGNALBOX_URL) =>
    (await signalbox([command, '--json'], { env: { SIGNALBOX_URL } })).json()
  for (const command of ['who', 'status']) {
    expect((await run(command, url)).remediate).toContain('SIGNALBOX_TOKEN')
    expect((await run(command, url.replace('http://', ''))).message).toBe('SIGNALBOX_URL is not an http or https URL.')
  }
})

test('backup does not pass the local box off as the one at SIGNALBOX_URL', async () => {
  const [local, remote] = [await testBox(), await testBox()]
  const env = { SIGNALBOX_HOME: local.home.dir, SIGNALBOX_URL: remote.url }
  const ran = await signalbox(['backup', join(scratch(), 'hub.db')], { env })
  expect(ran).toMatchObject({ code: 1, stderr: expect.stringContaining('SIGNALBOX_URL') })
})

test('an up that fails leaves it as it was whether a box may start on demand', async () => {
  const env = { SIGNALBOX_HOME: scratch() }
  const run = async (...args) => (await signalbox(args, { env })).code
  onTestFinished(() => run('down'))
  const { url } = await testBox()
  const { port } = new URL(url)
  expect([await run('up', '--database', 'postgres://127.0.0.1:1/none'), await run('who')]).toEqual([1, 0])
  await run('down')
  expect([await run('up', '--port', port), await run('who')]).toEqual([1, 1])
})

test("up prints the URLs of the gateway's agents", async () => {
  const up = spawn(process.execPath, [bin, 'up', '--port', '0', '--config', join(root, 'examples/gateway.yaml')], {
    env: { ...process.env, SIGNALBOX_HOME: scratch() },
  })
  onTestFinished(() => up.kill() && once(up, 'exit'))
  expect(String(await once(up.stdout, 'data'))).toMatch(/http:\/\/127\.0\.0\.1:\d+\/agents\/notebook\/a2a\n/)
})

test('who takes a clone URL for a repository, and says when it is the filter that hides everyone', async () => {
  const box = await testBox()
  const ada = await box.session('ada')
  await ada.post('/v1/messages', { kind: 'broadcast', work: { repo: 'github.com/acme/shop' } })
  expect((await box.cli(['who', '--repo', 'https://github.com/Acme/shop.git'])).stdout).toContain(ada.handle)
  expect((await box.cli(['who', '--repo', 'shop'])).stdout).toContain('No agent works in shop.')
})

test("tail puts an operator's changes in words", async () => {
  const box = await testBox()
  await box.owner.post('/v1/hosts', { name: 'north' })
  await box.owner.post('/v1/blackout', { on: true, reason: 'A leak' })
  const { stdout } = await box.cli(['tail', '--no-follow'])
  expect(stdout).toMatch(/Host north is invited\n.*The blackout is on, by user:\S+ +"A leak"\n/)
})

test('join names a wrong path, and https to a port that serves http', async () => {
  const [hub, host] = [await testBox(), await testBox()]
  const { token } = await hub.owner.post('/v1/hosts', { name: 'north' })
  const join = async (url) => (await host.cli(['join', url, '--token', token, '--json'])).json().message
  expect(await join(`${hub.url}/console`)).toBe('No hub answers at that URL.')
  expect(await join(hub.url.replace('http', 'https'))).toMatch(/the TLS handshake failed\.$/)
})
