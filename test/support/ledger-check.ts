import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { scratch } from './files.js'

/** Exports a box's ledger and verifies it, as a user would. Gives its records. */
export async function verifyLedger(box) {
  const file = join(scratch(), 'ledger.jsonl')
  expect(await box.cli(['ledger', 'export', '--out', file])).toMatchObject({ code: 0 })
  expect(await box.cli(['ledger', 'verify', file])).toMatchObject({ code: 0 })
  return readFileSync(file, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
}
