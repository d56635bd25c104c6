import { hash } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { outbound } from '../../src/guard/outbound.js'
import { Calendars } from '../../src/ledger/anchor/network.js'
import { serialiseProof } from '../../src/ledger/anchor/timestamp.js'
import { signalbox } from '../support/cli.js'
import { scratch } from '../support/files.js'
import { startCalendar } from './calendar.js'
import { fileOf, noteOver, policies, sample, signer } from './logs.js'

function folderWith(files) {
  const cwd = scratch()
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content)
  return (args, env = {}) => signalbox(['ledger', 'verify', ...args], { cwd, env })
}

test('it reports both levels, replays from the file beside the log, ends with its limits and loads no server', async () => {
  const verify = folderWith({ 'a.jsonl': fileOf(sample), 'a.policies.json': JSON.stringify(policies) })
  const { code, stdout, stderr } = await verify(['a.jsonl'], { NODE_DEBUG: 'esm' })
  expect(code).toBe(0)
  expect(stdout).toMatch(/Structural +L4\nAttested +L4 +VLC-L5-1/)
  expect(stdout).toMatch(/4 replayed[\s\S]*This does not establish:[\s\S]*held elsewhere.*\n$/)
  expect(stderr).toContain('ledger/verify/verify.js')
  expect(stderr).not.toMatch(/node_modules\/(fastify|better-sqlite3|kysely|pg|undici)\//)
})

test('it names the first bad record and exits 1', async () => {
  const { code, stdout } = await folderWith({ 'a.jsonl': fileOf(sample.with(6, sample[6].replace('allow', 'deny'))) })([
    'a.jsonl',
  ])
  expect([code, stdout]).toEqual([1, expect.stringContaining('The first bad record is 6 (line 7).')])
})

test('it takes a log, a checkpoint and a key as Windows saves them', async () => {
  const saved = (text) => Buffer.from(`\ufeff${text.toString().replaceAll('\n', '\r\n')}`, 'utf16le')
  const verify = folderWith({
    log: saved(fileOf(sample)),
    kept: saved(noteOver(sample)),
    key: saved(`${signer.verifierKey}\n`),
  })
  const { code, stdout } = await verify(['log', '--checkpoint', 'kept', '--key', 'key'])
  expect([code, stdout]).toEqual([0, expect.stringMatching(/only re-saved[\s\S]*signature valid/)])
})

test.each([
  [['gone.jsonl'], 'no such file'],
  [['.'], 'Cannot read .'],
  [['a.jsonl', '--adapter', 'a.jsonl'], 'not a JSON object'],
  [['a.jsonl', '--checkpoint', 'a.jsonl'], 'not a signed note'],
  [['a.jsonl', '--key', 'a+b+c'], 'NAME+ID+KEY'],
  [['a.jsonl', '--key', signer.verifierKey], 'a.checkpoint'],
])('%j is refused with its cause', async (args, cause) => {
  const { code, json } = await folderWith({ 'a.jsonl': fileOf(sample) })([...args, '--json'])
  expect([code, json().message]).toEqual([1, expect.stringContaining(cause)])
})

test('a timestamp proof passes only once it is anchored, and only for its own file', async () => {
  const calendar = await startCalendar()
  const calendars = new Calendars([calendar.url], outbound)
  const { proof } = await calendars.stamp(hash('sha256', 'kept', 'buffer'))
  const pending = serialiseProof(proof)
  calendar.mined = true
  await calendars.upgrade(proof)
  const mined = serialiseProof(proof)
  const verify = folderWith({ a: 'kept', 'a.ots': pending, b: 'kept', 'b.ots': mined, c: 'other', 'c.ots': mined })
  const outcome = async (...args) => {
    const { code, json } = await verify([...args, '--json'])
    return [code, json().state ?? json().error]
  }
  const header = calendar.header.toString('hex')
  expect(await outcome('a.ots', '--header', header)).toEqual([1, 'pending'])
  expect(await outcome('b.ots')).toEqual([1, 'unchecked'])
  expect(await outcome('b.ots', '--header', header)).toEqual([0, 'anchored'])
  expect(await outcome('b.ots', '--headers-from', calendar.url)).toEqual([0, 'anchored'])
  expect(await outcome('c.ots', '--header', header)).toEqual([1, 'invalid_state'])
})
