import { readdirSync, readFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import { launchChromium, NO_CHROMIUM } from '../../test/console/chromium.js'
import { addHosts, BATCH, postBatch } from '../batches.js'
import { client, distinctText, UNLIMITED } from '../http.js'
import { interleaved, milliseconds, onCleanup, startBox } from '../measure.js'

const SESSIONS = Number(process.env.CONSOLE_SESSIONS ?? 1000)
const MESSAGES = Number(process.env.CONSOLE_MESSAGES ?? 100_000)
const ASSETS = new URL('../../dist/console/assets/', import.meta.url)
const ROUNDS = 5

async function inParallel(count, work, workers = 64) {
  let next = 0
  const worker = async () => {
    while (next < count) await work(next++)
  }
  await Promise.all(Array.from({ length: workers }, worker))
}

/** Sessions in 20 repositories. Each has three files of its own, and shares one with another. */
async function fleetOf(sessions, messages) {
  const box = await startBox({ config: UNLIMITED })
  const all = []
  await inParallel(sessions, async (n) => {
    all[n] = await box.call('/v1/sessions', { profile: `dev${n % 7}` })
    const files = [`src/shared-${n >> 1}.ts`, ...[1, 2, 3].map((part) => `src/part-${n}-${part}.ts`)]
    const work = { repo: `git.example/acme/repo-${(n >> 1) % 20}`, branch: `work-${n}`, files }
    await box.call('/v1/messages', { kind: 'broadcast', work }, all[n].token)
  })
  const post = client(box.url)
  const send = (n) =>
    post('/v1/dm', all[n % sessions].token, { to: all[(n + 1) % sessions].agent.id, text: distinctText() })
  const hosts = await addHosts(box, 2)
  await inParallel(messages / BATCH, () => postBatch(post, ...hosts), 8)
  return { ...box, send }
}

async function signedIn(browser, box) {
  const page = await (await browser.newContext({ viewport: { width: 1440, height: 900 } })).newPage()
  await page.goto((await box.call('/v1/sign-in/links', {})).url)
  await page.waitForSelector('tbody')
  return page
}

/** The longest that the page leaves a click waiting, while messages arrive for five seconds. */
async function longestStall(page, box) {
  const watching = page.evaluate(async () => {
    let longest = 0
    for (const end = performance.now() + 5000; performance.now() < end; ) {
      const began = performance.now()
      await new Promise((resolve) => setTimeout(resolve))
      longest = Math.max(longest, performance.now() - began)
    }
    return longest
  })
  let sent = 0
  const sending = setInterval(() => box.send(sent++), 50)
  return watching.finally(() => clearInterval(sending))
}

export default async function* rows() {
  const scripts = readdirSync(ASSETS).filter((name) => name.endsWith('.js'))
  const bytes = scripts.reduce((sum, name) => sum + gzipSync(readFileSync(new URL(name, ASSETS))).length, 0)
  yield { name: "The console's script, compressed", value: bytes / 1000, unit: 'KB', atMost: 200 }
  if (NO_CHROMIUM) return yield { name: 'The console in a browser', skipped: NO_CHROMIUM }

  const [large, small] = [await fleetOf(SESSIONS, MESSAGES), await fleetOf(10, 100)]
  const browser = await launchChromium()
  onCleanup(() => browser.close())
  const [largePage, smallPage] = [await signedIn(browser, large), await signedIn(browser, small)]
  for (const [view, drawn, name, few] of [
    [
      '',
      'main:has(.bars):has(.junction) tbody',
      `The cockpit with ${SESSIONS.toLocaleString('en')} sessions`,
      'with 10',
    ],
    ['traffic', 'tbody', `Traffic with ${MESSAGES.toLocaleString('en')} messages`, 'with 100'],
  ]) {
    const load = (page, box) => async () => {
      const elapsed = await milliseconds(() =>
        page.goto(`${box.url}/console/${view}`).then(() => page.waitForSelector(drawn)),
      )
      await page.goto('about:blank')
      return elapsed
    }
    const [value, baseline] = await interleaved(ROUNDS, load(largePage, large), load(smallPage, small))
    yield { name: `${name}, until drawn`, value, unit: 'ms', baseline: { name: few, value: baseline }, atMost: 3 }
    await largePage.goto(`${large.url}/console/${view}`)
    await largePage.waitForSelector(drawn)
    yield {
      name: `${name}, longest stall while live`,
      value: await longestStall(largePage, large),
      unit: 'ms',
      atMost: 200,
    }
  }
}
