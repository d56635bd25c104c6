import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { unwrap } from '../../src/core/refusal.js'
import { scratch } from '../support/files.js'
import { held, verify } from './logs.js'

export const linesIn = (text) => text.toString().split('\n').slice(0, -1)

/** An export over HTTP, with the options that verify it in full. */
export async function exportOf(box, window = {}) {
  const manifest = unwrap(await box.owner.post('/v1/ledger/exports', window))
  const query = new URLSearchParams({ log: window.log ?? 'audit', from: manifest.from, to: manifest.to })
  const headers = { authorization: `Bearer ${box.owner.token}` }
  const lines = linesIn(await (await fetch(`${box.url}/v1/ledger/lines?${query}`, { headers })).text())
  const options = {
    adapter: manifest.adapter,
    policies: manifest.policies,
    held: held(manifest.checkpoint, manifest.key),
  }
  return {
    ...manifest,
    lines,
    records: lines.map((line) => JSON.parse(line)),
    options,
    report: await verify(lines, options),
  }
}

/** An export by the command, as a user makes it. */
export async function exportFile(box, ...args) {
  const file = join(scratch(), 'audit.jsonl')
  const { code, json, stdout } = await box.cli(['ledger', 'export', '--out', file, '--json', ...args])
  expect(code, stdout).toBe(0)
  return { ...json(), lines: linesIn(readFileSync(file)) }
}

/** Sends `count` messages between two new sessions, and gives their ids. */
export async function chat(box, count) {
  const [sender, recipient] = [await box.session('be-dev'), await box.session('fe-dev')]
  const sends = Array.from({ length: count }, (_, index) => sender.dm(recipient, `a private word, number ${index}`))
  return (await Promise.all(sends)).map((reply) => unwrap(reply).message.messageId)
}
