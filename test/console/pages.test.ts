import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { stayingDemo } from '../demo/run.js'
import { testBox } from '../support/box.js'
import { signalbox } from '../support/cli.js'
import { scratch } from '../support/files.js'
import { panel, press, seriousViolations, settled, signIn, textOf, useBrowser } from './browser.js'
import { NO_CHROMIUM } from './chromium.js'

const visit = useBrowser()
const SECTIONS = ['', 'traffic', 'sessions', 'gateway', 'ledger', 'register', 'settings']
const LOOKS = {
  'light, on a desktop': { colorScheme: 'light' },
  'dark, on a phone': { colorScheme: 'dark', viewport: { width: 360, height: 740 } },
}

async function faultsOf(page, views) {
  const faults = []
  for (const view of views) {
    await page.goto(new URL(`/console/${view}`, page.url()).href)
    await settled(page)
    const found = [...(await seriousViolations(page)), ...(await page.locator('.problem').allInnerTexts())]
    if (await page.evaluate('document.documentElement.scrollWidth > innerWidth')) found.push('wider than the window')
    faults.push(...found.map((fault) => `/${view} ${fault}`))
  }
  return faults
}

test('an empty box gives the next command on every page, with no serious violation', async () => {
  const box = await testBox()
  const page = await visit(box.url)
  await settled(page)
  expect(await seriousViolations(page)).toEqual([])
  await signIn(page, box.owner.token)
  for (const section of SECTIONS) {
    expect(await faultsOf(page, [section])).toEqual([])
    await page.locator('.empty .command').first().waitFor()
  }
  await page.evaluate('document.querySelector("main").append(document.createElement("input"))')
  expect(await seriousViolations(page)).toEqual(['label: <input>'])
})

describe('on the fleet that the demo leaves', () => {
  let demo
  const tokenFor = async (name, role) => (await demo.owner.post('/v1/tokens', { name, role })).token
  const peer = async (profile) =>
    (await demo.owner.get('/v1/peers')).peers.find(({ agent }) => agent.profile === profile).agent
  const open = async (view, role = 'viewer', options = {}) =>
    visit(`${demo.url}/console/${view}`, await tokenFor(`a-${role}`, role), options)
  beforeAll(async () => {
    if (!NO_CHROMIUM) demo = await stayingDemo()
  })
  afterAll(() => demo?.stop())

  test.for(Object.keys(LOOKS))(
    'no page has a serious violation or overflows: %s',
    { timeout: 180_000 },
    async (look) => {
      const [reply] = (await demo.owner.get('/v1/messages', { kind: 'reply' })).messages
      const call = (await demo.owner.get('/v1/calls')).calls.find(({ hops }) => hops > 0)
      const [{ endpoint }] = (await demo.owner.get('/register')).endpoints
      const details = [
        `traffic/${reply.messageId}`,
        `sessions/${reply.agent.id}`,
        `gateway/${call.id}`,
        'ledger/5',
        `register?endpoint=${endpoint}`,
      ]
      expect(await faultsOf(await open('', 'admin', LOOKS[look]), [...SECTIONS, ...details])).toEqual([])
    },
  )

  test('the link opens the cockpit once, and leaves no code in the address', async () => {
    const page = await visit(demo.link)
    await textOf(panel(page, 'Overlaps')).toMatch(/north[\s\S]*south[\s\S]*src\/cart\.ts[\s\S]*Worked around/)
    await textOf(panel(page, 'Needs a person')).toContain('Held message')
    expect([page.url(), await page.evaluate('document.cookie')]).toEqual([`${demo.url}/console/`, ''])
    await textOf((await visit(demo.link)).getByRole('alert')).toContain('has been used')
  })

  test('a thread is followed from one host to the other and back', async () => {
    const [api, web] = [await peer('api'), await peer('web')]
    const page = await open('')
    await panel(page, 'Sessions').getByRole('link', { name: web.handle }).click()
    await textOf(panel(page, 'Session')).toContain('south')
    await page.getByRole('link', { name: 'Yes, whole cents.' }).click()
    await textOf(panel(page, 'Messages')).toMatch(/answered[\s\S]*Second try[\s\S]*delivered[\s\S]*Yes, whole cents/)
    await page.goBack()
    await panel(page, 'Timeline').getByRole('link', { name: api.handle }).first().click()
    await textOf(panel(page, 'Session')).toContain('north')
    await page.reload()
    await textOf(page.locator('h1')).toBe(api.handle)
  })

  test('A2A rows show until a viewer hides them, and only for that viewer', async () => {
    const page = await open(`sessions/${(await peer('web')).id}`)
    const timeline = panel(page, 'Timeline')
    await textOf(timeline).toContain('whole cents')
    await page.getByLabel('Show A2A rows').uncheck()
    await page.reload()
    await textOf(timeline).toContain('src/badge.ts')
    expect(await timeline.innerText()).not.toContain('whole cents')
    await press(page, 'Sign out')
    await signIn(page, await tokenFor('another', 'viewer'))
    await textOf(timeline).toContain('whole cents')
  })

  test('traffic is filtered by repository, session and kind, in the address', async () => {
    const page = await open('traffic')
    await page.getByLabel('Repository').fill('git.example/acme/shop')
    await page.getByLabel('Session', { exact: true }).fill((await peer('web')).handle)
    await page.getByLabel('Kind').selectOption('ack')
    await press(page, 'Filter')
    await page.reload()
    await expect
      .poll(() => page.locator('tbody tr').allInnerTexts())
      .toEqual([expect.stringContaining('Will work around it')])
  })

  test('a call chain is drawn, and the tester explains a denial', async () => {
    const page = await open('gateway')
    await page.getByRole('link', { name: /user:bob.*onward/ }).click()
    await expect.poll(() => page.locator('.graph').textContent()).toMatch(/user:bob.*planner.*archive/)
    await page.getByRole('link', { name: 'Settings' }).click()
    await page.getByLabel('From').fill('docs')
    await page.getByLabel('To', { exact: true }).fill('deploy')
    await press(page, 'Test')
    await textOf(panel(page, 'May A reach B?')).toMatch(/deny[\s\S]*Ask api/)
  })

  test("the browser passes a record's proof, and fails a changed record or another key", async () => {
    const page = await open('ledger/5')
    const outcome = async () => {
      await press(page, 'Check in this browser')
      await page.locator('.check strong').first().waitFor()
      return page.locator('.check strong').allInnerTexts()
    }
    expect(await outcome()).toEqual(['Holds:', 'Holds:'])
    const proof = await demo.owner.get('/v1/ledger/records/5/proof')
    await page.route('**/proof', (route) =>
      route.fulfill({ json: { ...proof, line: proof.line.replace('"ts":"2', '"ts":"1') } }),
    )
    await page.reload()
    await page
      .getByLabel('A key that you kept')
      .fill((await demo.owner.get('/v1/ledger/checkpoint', { log: 'register' })).key)
    expect(await outcome()).toEqual(['Fails:', 'Fails:'])
  })

  test('an export from the browser verifies with the command that it shows', async () => {
    const page = await open('ledger')
    const [cwd, exported] = [scratch(), panel(page, 'Export')]
    await press(page, 'Prepare export')
    const [, ...args] = (await exported.locator('pre').innerText()).split(' ')
    for (const link of await exported.getByRole('link').all()) {
      const [download] = await Promise.all([page.waitForEvent('download'), link.click()])
      await download.saveAs(join(cwd, download.suggestedFilename()))
    }
    expect(await signalbox(args, { cwd })).toMatchObject({ code: 0 })
  })

  test("a stranger reads the register and recomputes a walk's hash, which changed bytes fail", async () => {
    const page = await visit(`${demo.url}/register`)
    await page
      .getByRole('link', { name: /agents\/archive/ })
      .first()
      .click()
    await textOf(panel(page, 'Standing')).toMatch(/Paid by\s+public/)
    await press(page, 'Recompute hash')
    await textOf(page.locator('.check')).toContain('Holds')
    await page.route('**/witness/*', (route) => route.fulfill({ body: '{}' }))
    await press(page, 'Recompute hash')
    await textOf(page.locator('.check')).toContain('Fails')
  })
})
