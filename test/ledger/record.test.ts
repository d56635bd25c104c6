import canonicalize from 'canonicalize'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { lineOf } from '../../src/ledger/record.js'
import { digestOf } from './logs.js'

test('a line and its hash are those of the RFC 8785 library', () => {
  const text = fc.string({ unit: 'binary' })
  const members = fc.object({
    key: fc.oneof(text, fc.string(), fc.nat(20).map(String)).filter((key) => key !== 'hash'),
    values: [text, fc.string(), fc.maxSafeInteger(), fc.boolean(), fc.constant(null)],
  })
  fc.assert(
    fc.property(members, (fields) => {
      const record = { ...fields, class: 'EVENT', absent: undefined }
      const hash = digestOf(record)
      expect(lineOf(record)).toEqual({ hash, line: canonicalize({ ...record, hash }) })
    }),
  )
})

test.each([1.5, 2 ** 53, '\ud800', { '\ud800': 1 }])('%j is not written, since verifiers differ on it', (detail) => {
  expect(() => lineOf({ class: 'EVENT', detail })).toThrow('A ledger record')
})
