import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testBox } from '../support/box.js'
import { signalbox } from '../support/cli.js'
import { scratch } from '../support/files.js'
import { DIALECTS, databaseFor } from '../support/postgres.js'
import { chat } from './boxes.js'
import { HEIGHT, headerWith, startCalendar } from './calendar.js'

const anchoredIn = async (box) => (await box.owner.get('/v1/status')).ledger.anchored

test('by hand, a checkpoint goes from pending to anchored, and its files verify offline', async () => {
  const calendar = await startCalendar()
  const box = await testBox({ config: { ledger: { anchor: { calendars: [calendar.url] } } } })
  const anchor = async (...args) => (await box.cli(['ledger', 'anchor', '--json', ...args])).json()
  await chat(box, 2)
  expect(calendar.requests).toEqual([])

  expect((await box.cli(['ledger', 'anchor'])).stdout).toMatch(/^\d+ records: pending at .*proves nothing yet\n$/)
  calendar.mined = true
  expect((await anchor()).anchors).toMatchObject([{ state: 'unchecked', height: HEIGHT }])
  expect(await anchor('--header', headerWith(Buffer.alloc(32)).toString('hex'))).toMatchObject({
    error: 'invalid_state',
  })
  expect(await anchoredIn(box)).toBe(0)

  const [folder, header] = [scratch(), calendar.header.toString('hex')]
  const [{ state, size }] = (await anchor('--header', header, '--out', folder)).anchors
  expect([state, await anchoredIn(box)]).toEqual(['anchored', size])
  expect(
    (await signalbox(['ledger', 'verify', join(folder, `audit-${size}.checkpoint.ots`), '--header', header])).code,
  ).toBe(0)
})

test.for(DIALECTS)('on %s, the schedule stamps, upgrades and checks by itself', async (dialect, context) => {
  const calendar = await startCalendar()
  const anchor = { everyHours: 0.0001, calendars: [calendar.url], headersFrom: calendar.url }
  const box = await testBox({ database: await databaseFor(dialect, context), config: { ledger: { anchor } } })
  await expect.poll(async () => (await box.owner.get('/v1/ledger/anchors')).anchors.at(-1)?.state).toBe('pending')
  expect(await anchoredIn(box)).toBe(0)
  calendar.mined = true
  await expect.poll(() => anchoredIn(box)).toBeGreaterThan(0)
})

test("a calendar's false claim of a block is a mismatch, and never anchored", async () => {
  const calendar = await startCalendar()
  Object.assign(calendar, {
    reply: Buffer.from('000588960d73d7190102ac02', 'hex'),
    header: headerWith(Buffer.alloc(32)),
  })
  const box = await testBox({
    config: { ledger: { anchor: { calendars: [calendar.url], headersFrom: calendar.url } } },
  })
  await box.owner.post('/v1/ledger/anchors')
  const { code, stdout } = await box.cli(['ledger', 'anchor', '--upgrade'])
  expect([code, stdout, await anchoredIn(box)]).toEqual([1, expect.stringContaining('mismatch'), 0])
})
