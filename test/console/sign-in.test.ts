import { request as httpRequest } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { expireSignIns } from '../../src/http/console/sign-in.js'
import { testBox } from '../support/box.js'
import { travel } from '../support/clock.js'
import { postgresDatabase } from '../support/postgres.js'

/** A request with exactly these headers, which fetch would not allow. */
function send(box, method, path, headers = {}, body = undefined) {
  return new Promise((resolve, reject) => {
    const answered = async (response) =>
      resolve({ status: response.statusCode, headers: response.headers, body: await text(response) })
    httpRequest(box.url + path, { method, headers }, answered)
      .on('error', reject)
      .end(body && JSON.stringify(body))
  })
}

const cookieIn = ({ headers }) => headers['set-cookie']?.[0].split(';')[0]
const withToken = (box, token, more = {}) =>
  send(box, 'POST', '/v1/sign-in', { origin: box.url, authorization: `Bearer ${token}`, ...more })
const withLink = (box, url) =>
  send(box, 'POST', '/v1/sign-in', { origin: box.url }, { code: new URL(url).hash.slice(1) })
const whoIs = async (box, cookie) => JSON.parse((await send(box, 'GET', '/v1/sign-in', { cookie })).body).you

test('`signalbox console` prints a link that signs in once, even when two race for it', async () => {
  const box = await testBox()
  const { url } = (await box.cli(['console', '--json'])).json()
  expect(url).toMatch(`${box.url}/console/sign-in#`)
  const answers = await Promise.all([withLink(box, url), withLink(box, url)])
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 401])
  expect(await whoIs(box, answers.map(cookieIn).find(Boolean))).toMatchObject({ role: 'owner' })
})

test("a link has its maker's role, and dies with time or with the maker's token", async () => {
  const box = await testBox()
  const vera = await box.user('vera', 'viewer')
  const link = async (as) => (await as.post('/v1/sign-in/links')).url
  const [fresh, revoked, old] = [await link(vera), await link(vera), await link(box.owner)]
  expect(await whoIs(box, cookieIn(await withLink(box, fresh)))).toEqual({ name: 'vera', role: 'viewer' })
  await box.owner.delete(`/v1/tokens/${vera.id}`)
  expect((await withLink(box, revoked)).status).toBe(401)
  travel({ minutes: 11 })
  expect((await withLink(box, old)).status).toBe(401)
})

test('the cookie is HttpOnly, is not the token, and no secret reaches a body or the ledger', async () => {
  const box = await testBox({ publicUrl: 'https://hub.example' })
  const answer = await withToken(box, box.owner.token)
  expect(answer.headers['set-cookie'][0]).toMatch(/; HttpOnly; SameSite=Strict$/)
  expect(answer.body).toBe('{"ok":true}')
  expect(cookieIn(answer)).not.toContain(box.owner.token)
  expect(JSON.stringify(await box.records())).not.toContain(cookieIn(answer).split('=')[1])
  expect((await box.owner.get('/v1/tokens')).tokens).toHaveLength(1)
  const proxied = await withToken(box, box.owner.token, { origin: 'https://hub.example' })
  expect(proxied.headers['set-cookie'][0]).toMatch(/; Secure$/)
})

test('only people sign in', async () => {
  const box = await testBox()
  const tokens = [(await box.session('be-dev')).token, (await box.user('bot', 'agent')).token, 'sbx_wrong']
  const answers = await Promise.all(tokens.map((token) => withToken(box, token)))
  expect(answers.map((answer) => [answer.status, cookieIn(answer)])).toEqual([
    [403, undefined],
    [403, undefined],
    [401, undefined],
  ])
})

test('a sign-in ends on signing out and after a week, and the token outlives both', async () => {
  const box = await testBox()
  const [left, kept] = [
    cookieIn(await withToken(box, box.owner.token)),
    cookieIn(await withToken(box, box.owner.token)),
  ]
  await send(box, 'DELETE', '/v1/sign-in', { origin: box.url, cookie: left })
  expect(await whoIs(box, left)).toBeUndefined()
  await box.services.pipeline.runAsBox(expireSignIns)
  expect(await whoIs(box, kept)).toBeDefined()
  travel({ hours: 7 * 24 + 1 })
  await box.services.pipeline.runAsBox(expireSignIns)
  expect(await whoIs(box, kept)).toBeUndefined()
  expect((await box.owner.delete('/v1/sign-in')).error).toBe('invalid_state')
  expect((await box.owner.get('/v1/status')).ok).toBe(true)
})

test("the cookie counts only from the console's own page", async () => {
  const box = await testBox()
  const cookie = cookieIn(await withToken(box, box.owner.token))
  const blackout = async (headers) =>
    (await send(box, 'POST', '/v1/blackout', { cookie, ...headers }, { on: true })).status
  for (const foreign of [
    {},
    { origin: 'null' },
    { origin: 'https://other.example' },
    { origin: 'http://127.0.0.1:1' },
    { origin: box.url, 'sec-fetch-site': 'same-site' },
    { origin: 'http://rebound.example', host: 'rebound.example' },
  ]) {
    expect(await blackout(foreign), JSON.stringify(foreign)).toBe(403)
  }
  expect((await send(box, 'GET', '/v1/inbox', { cookie, 'sec-fetch-site': 'cross-site' })).status).toBe(403)
  expect((await withToken(box, box.owner.token, { origin: 'https://other.example' })).status).toBe(403)
  expect((await box.owner.get('/v1/blackout')).blackout.on).toBe(false)
  expect(await blackout({ origin: box.url, 'sec-fetch-site': 'same-origin' })).toBe(200)
})

test('pages carry a strict policy, and are served only under known host names', async () => {
  const box = await testBox({ publicUrl: 'https://hub.example' })
  const { headers } = await send(box, 'GET', '/console/traffic/any')
  expect(headers['content-security-policy']).toMatch(/^default-src 'none'.*frame-ancestors 'none'/)
  expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|data:/)
  const statusAs = async (host) => (await send(box, 'GET', '/console/', { host })).status
  expect(await Promise.all(['hub.example', 'localhost:9', '[::1]:9', 'rebound.example'].map(statusAs))).toEqual([
    200, 200, 200, 403,
  ])
  expect((await send(box, 'GET', '/console/assets/..%2F..%2Fsignalbox.cjs')).status).toBe(404)
})

test('two boxes on one machine do not share a cookie name', async () => {
  const names = []
  for (const box of [await testBox(), await testBox()])
    names.push(cookieIn(await withToken(box, box.owner.token)).split('=')[0])
  expect(names[0]).not.toBe(names[1])
})

test('replicas share links, sign-ins and revocations', async (context) => {
  const database = await postgresDatabase(context)
  const [one, other] = [await testBox({ database }), await testBox({ database })]
  const ada = await one.user('ada', 'admin')
  const { url } = await ada.post('/v1/sign-in/links')
  const cookie = cookieIn(await withLink(other, url))
  expect((await withLink(one, url)).status).toBe(401)
  expect(await whoIs(one, cookie)).toEqual({ name: 'ada', role: 'admin' })
  await one.owner.delete(`/v1/tokens/${ada.id}`)
  expect(await whoIs(other, cookie)).toBeUndefined()
})
