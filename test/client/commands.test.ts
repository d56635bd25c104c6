import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { testBox } from '../support/box.js'
import { bin, signalbox } from '../support/cli.js'
import { root, scratch } from '../support/files.js'

test('a person sees who is here, writes to an agent, reads its answer and acks it', async () => {
  const box = await testBox()
  const ada = await box.session('ada')
  await ada.post('/v1/messages', { kind: 'broadcast', work: { repo: 'acme/shop', branch: 'main', files: ['a.ts'] } })
  expect((await box.cli(['who'])).stdout).toMatch(/ada-\w+ .* acme\/shop +on main +"a\.ts"/)

  const input = Buffer.from('\ufeffTwo\r\nlines\r\n', 'utf16le')
  expect((await box.cli(['send', ada.handle, '-'], { input })).stdout).toContain(`to ${ada.handle} is queued`)
  const [question] = await ada.inbox()
  expect(question.parts).toEqual([{ text: 'Two\r\nlines' }])

  const { message } = await ada.dm(question.agent, 'Yes\n12:00:00  owner  message', { replyTo: question.messageId })
  const { stdout } = await box.cli(['inbox'])
  expect(stdout.trimEnd().split('\n')).toEqual([expect.stringContaining('reply  "Yes\\n12:00:00')])
  expect((await box.cli(['ack', message.messageId, 'adjust', 'Thank', 'you'])).code).toBe(0)
  expect(await ada.inbox()).toMatchObject([{ decision: 'adjust', parts: [{ text: 'Thank you' }] }])
  expect((await box.cli(['inbox', '--sent'])).stdout).toMatch(/^answered .*\ndelivered /)
})

test('a refusal exits 1 and a wrong call 2, both as JSON', async () => {
  const box = await testBox()
  const [refused, wrong] = await Promise.all([
    box.cli(['send', 'nobody', 'hi', '--json']),
    box.cli(['ack', 'm', 'maybe', '--json']),
  ])
  expect([refused.code, refused.json().error]).toEqual([1, 'not_found'])
  expect([wrong.code, wrong.json().error]).toEqual([2, 'incomplete_input'])
})

test('a token works from another machine until it is revoked', async () => {
  const box = await testBox()
  const token = (await box.cli(['token', 'create', 'vera', '--role', 'viewer'])).stdout
  const who = () => signalbox(['who', '--json'], { env: { SIGNALBOX_URL: box.url, SIGNALBOX_TOKEN: token } })
  expect((await who()).code).toBe(0)
  const [, id] = /^(\S+) +vera +viewer/m.exec((await box.cli(['token', 'list'])).stdout)
  await box.cli(['token', 'revoke', id])
  expect((await who()).json().error).toBe('unauthenticated')
})

test('tail shows the newest events, follows, and ends when nobody reads', async () => {
  const box = await testBox()
  const [ada, bob] = [await box.session('ada'), await box.session('bob')]
  await Promise.all(Array.from({ length: 110 }, (_, n) => ada.dm(bob, `old ${n}`)))
  await ada.dm(bob, 'last')
  const tail = spawn(process.execPath, [bin, 'tail', '--json', '-n', '1'], {
    env: { ...process.env, SIGNALBOX_HOME: box.home.dir },
  })
  onTestFinished(() => tail.kill())
  let output = ''
  tail.stdout.on('data', (chunk) => {
    output += chunk
  })
  const texts = () => output.match(/.*\n/g)?.map((line) => JSON.parse(line).data.parts[0].text)
  await expect.poll(texts).toEqual(['last'])
  await ada.dm(bob, 'live')
  await expect.poll(texts).toEqual(['last', 'live'])

  await once(tail.stdout.destroy(), 'close')
  await ada.dm(bob, 'unread')
  expect(await once(tail, 'exit')).toEqual([0, null])
})

describe('policy check', () => {
  const example = join(root, 'examples/teams-with-leads.yaml')

  test('explains a verdict from a file, with no box', async () => {
    const check = (...ends) => signalbox(['policy', 'check', ...ends, '--config', example])
    const [allowed, denied, team] = await Promise.all([
      check('be-dev', 'be-qa'),
      check('be-dev', 'fe-lead'),
      check('be-dev', 'qa-all'),
    ])
    expect([allowed.code, denied.code, team.code]).toEqual([0, 1, 1])
    expect(allowed.stdout).toMatch(/Verdict +allow\nBecause +rule 3: .*team:backend/)
    expect(denied.stdout).toMatch(/the default is deny\nInstead +Ask be-lead/)
    expect(team.stdout).toMatch(/is a team, not an agent.*be-qa/)
  })

  test('agrees with the running box about its live sessions', async () => {
    const box = await testBox()
    const [ada, bob] = [await box.session('ada'), await box.session('bob')]
    await box.configure({ policy: { rules: [{ from: `user:${box.services.owner}`, to: 'bob', effect: 'deny' }] } })
    const checked = (await box.cli(['policy', 'check', ada.handle, bob.id, '--json'])).json()
    expect(checked).toMatchObject({ ...(await ada.dm(bob, 'Hi')), verdict: 'deny', rule: 0 })
  })

  test("agrees with it that its people are on the box's own host", async () => {
    const box = await testBox({ config: { policy: { rules: [{ from: 'host:*', to: '*', effect: 'deny' }] } } })
    await box.session('ada')
    const checked = (await box.cli(['policy', 'check', `user:${box.services.owner}`, 'ada', '--json'])).json()
    expect(checked).toMatchObject({ ...(await box.owner.post('/v1/dm', { to: 'ada', text: 'Hi' })), verdict: 'deny' })
  })

  test('takes no team as the sender, since only its members send', async () => {
    const { code, stderr } = await signalbox(['policy', 'check', 'team:qa-all', 'fe-dev'])
    expect([code, stderr]).toEqual([2, expect.stringContaining('one of its members')])
  })

  test('with no parties, refuses a bad file by line and key', async () => {
    const file = join(scratch(), 'signalbox.yaml')
    writeFileSync(file, 'policy:\n  rules:\n    - { from: "team:typo", to: "*", effect: deny }\n')
    const { code, stderr } = await signalbox(['policy', 'check', '--config', file])
    expect([code, stderr]).toEqual([1, expect.stringMatching(/3.*policy\.rules\[0]\.from.*typo/)])
  })
})
