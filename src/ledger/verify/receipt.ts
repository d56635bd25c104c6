import { parseCheckpoint, parseReceipt, type VerifierKey } from '../proof/formats.js'
import { leafHash, provesInclusion } from '../proof/merkle.js'
import { isSignedBy } from '../proof/signing.js'
import { parseRecord } from './integrity.js'

export interface ReceiptReport {
  readonly ok: boolean
  readonly faults: readonly string[]
  readonly index: number
  readonly record: Readonly<Record<string, unknown>> | undefined
  readonly checkpoint: { readonly origin: string; readonly size: number; readonly signed: boolean }
  readonly doesNotEstablish: readonly string[]
}

/** Checks that a receipt's record is in the tree of its checkpoint, and who signed that. It needs nothing else. */
export function verifyReceipt(text: string, key?: VerifierKey): ReceiptReport {
  const { line, index, proof, checkpoint: note } = parseReceipt(text)
  const checkpoint = parseCheckpoint(note)
  const signed = key !== undefined && isSignedBy(checkpoint, key)
  const faults = [
    !provesInclusion(proof, leafHash(line), index, checkpoint) &&
      `The proof does not lead from record ${index} to the checkpoint's root.`,
    key !== undefined && !signed && `The checkpoint bears no valid signature by ${key.name}+${key.keyId}.`,
  ].filter((fault) => fault !== false)
  return {
    ok: faults.length === 0,
    faults,
    index,
    record: parseRecord(line),
    checkpoint: { origin: checkpoint.origin, size: checkpoint.size, signed },
    doesNotEstablish: [
      ...(key ? [] : ['Who made the receipt. Anyone can make one under a key of their own: pass --key.']),
      "That the record is true, or what a message said. It is the producer's account, and holds no text.",
      'That the rest of the log is whole, or that others were shown the same log.',
    ],
  }
}
