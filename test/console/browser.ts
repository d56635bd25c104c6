import axe from 'axe-core'
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from 'vitest'
import { launchChromium, NO_CHROMIUM } from './chromium.js'

/** One browser for the file. Each visit has its own cookies, and fails its test on a script error or a policy breach. */
export function useBrowser() {
  let browser
  beforeAll(async () => {
    if (!NO_CHROMIUM) browser = await launchChromium()
  })
  beforeEach((context) => context.skip(NO_CHROMIUM !== undefined, NO_CHROMIUM))
  afterAll(() => browser?.close())

  return async function visit(url, token = undefined, options = {}) {
    const context = await browser.newContext(options)
    const page = await context.newPage()
    const faults = []
    page.on('pageerror', (error) => faults.push(error.message))
    page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()))
    page.on('request', (request) => new URL(request.url()).host === new URL(url).host || faults.push(request.url()))
    onTestFinished(async () => {
      await context.close()
      expect(faults).toEqual([])
    })
    await page.goto(url)
    if (token) await signIn(page, token)
    return page
  }
}

export async function signIn(page, token) {
  await page.getByRole('textbox', { name: 'Token' }).fill(token)
  await page.keyboard.press('Enter')
  await page.getByRole('button', { name: 'Sign out' }).waitFor()
}

export const panel = (page, name) => page.getByRole('region', { name, exact: true })
export const press = (within, name) => within.getByRole('button', { name, exact: true }).click()
export const textOf = (locator) => expect.poll(() => locator.innerText())

export async function settled(page) {
  await page.locator('h1').waitFor()
  await expect.poll(() => page.locator('.loading').count()).toBe(0)
}

export async function seriousViolations(page) {
  await page.evaluate(axe.source)
  const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"] })')
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.slice(0, 3).map(({ html }) => `${id}: ${html}`))
}
