import { readFileSync } from 'node:fs'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { Refused } from '../../src/core/refusal.js'
import { formatReceipt, parseCheckpoint, parseVerifierKey } from '../../src/ledger/proof/formats.js'
import { Frontier, leafHash, provesConsistency, provesInclusion } from '../../src/ledger/proof/merkle.js'
import { consistencyPath, inclusionPath } from '../../src/ledger/proof/paths.js'
import { isSignedBy, Signer } from '../../src/ledger/proof/signing.js'
import { verifyReceipt } from '../../src/ledger/verify/receipt.js'
import { publicData } from '../support/files.js'
import { noteOver, sample, signer, treeRoot } from './logs.js'

const rootsOf = (leaves, ranges) => ranges.map(({ from, to }) => treeRoot(leaves.slice(from, to)))
const headOf = (leaves, size) => ({ size, root: treeRoot(leaves.slice(0, size)) })

function consistencyProof(leaves, older, size) {
  const { seed, siblings } = consistencyPath(older, size)
  return rootsOf(leaves, seed.from === 0 ? siblings : [seed, ...siblings])
}

/** Whether a text is accepted, where a refusal counts as no and any other throw fails the test. */
function accepted(check) {
  try {
    return check()
  } catch (thrown) {
    if (thrown instanceof Refused) return false
    throw thrown
  }
}

const editOf = (text) =>
  fc
    .tuple(fc.nat(text.length - 1), fc.nat(2), fc.string({ maxLength: 2 }))
    .map(([at, removed, added]) => text.slice(0, at) + added + text.slice(at + removed))
    .filter((edited) => edited !== text)

describe('the Merkle tree', () => {
  test('gives the public RFC 6962 vectors', (context) => {
    const vectors = JSON.parse(readFileSync(publicData(context, 'ledger/merkle/rfc6962-vectors.json'), 'utf8'))
    const leaves = vectors.leaf_inputs.map((hex) => Buffer.from(hex, 'hex').toString())
    const head = (size) => ({ size, root: vectors.roots_by_size[size] })
    expect(leaves.map(leafHash)).toEqual(vectors.leaf_hashes)
    const tree = new Frontier()
    expect([tree.root(), ...vectors.leaf_hashes.map((leaf) => tree.append(leaf) ?? tree.root())]).toEqual(
      vectors.roots_by_size,
    )
    for (const { index, size, proof } of vectors.inclusion) {
      expect(rootsOf(leaves, inclusionPath(index, size))).toEqual(proof)
      expect(provesInclusion(proof, vectors.leaf_hashes[index], index, head(size))).toBe(true)
    }
    for (const { old_size, new_size, proof } of vectors.consistency) {
      expect(consistencyProof(leaves, old_size, new_size)).toEqual(proof)
      expect(provesConsistency(proof, head(old_size), head(new_size))).toBe(true)
    }
  })

  test('accepts every true proof in small trees, and no spoiled one', () => {
    const leaves = Array.from({ length: 20 }, (_, index) => `leaf ${index}`)
    const wrong = leafHash('another')
    const spoiled = (proof) => [
      [...proof, wrong],
      ...proof.flatMap((_, at) => [proof.with(at, wrong), proof.toSpliced(at, 1)]),
    ]
    for (let size = 1; size <= leaves.length; size++) {
      const tree = headOf(leaves, size)
      for (let index = 0; index < size; index++) {
        const [leaf, path] = [leafHash(leaves[index]), rootsOf(leaves, inclusionPath(index, size))]
        expect(provesInclusion(path, leaf, index, tree)).toBe(true)
        expect(provesInclusion(path, leaf, index + 1, tree)).toBe(false)
        expect(spoiled(path).some((proof) => provesInclusion(proof, leaf, index, tree))).toBe(false)

        const [older, link] = [headOf(leaves, index + 1), consistencyProof(leaves, index + 1, size)]
        expect(provesConsistency(link, older, tree)).toBe(true)
        expect(provesConsistency(link, { ...older, root: wrong }, tree)).toBe(false)
        expect(provesConsistency(link, older, { ...tree, root: wrong })).toBe(false)
        expect(provesConsistency(link, tree, older)).toBe(older.size === size)
        expect(spoiled(link).some((proof) => provesConsistency(proof, older, tree))).toBe(false)
      }
    }
  })

  test('has proofs of logarithmic length past 32 bits', () => {
    expect(inclusionPath(2 ** 40 + 5, 2 ** 41)).toHaveLength(41)
  })
})

describe('checkpoints', () => {
  const key = parseVerifierKey(signer.verifierKey)
  const note = noteOver(sample)

  test('one from a real Tessera log verifies, and names the root of its entries', (context) => {
    const read = (name) => readFileSync(publicData(context, 'ledger/vlc1', name), 'utf8')
    const records = read('tessera-live-full.jsonl')
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line))
    const checkpoint = parseCheckpoint(records.pop().note)
    const tree = new Frontier()
    for (const { data } of records) tree.append(leafHash(data))
    expect(checkpoint).toMatchObject({ size: 6, root: tree.root() })
    expect(isSignedBy(checkpoint, parseVerifierKey(read('tessera-live.vkey')))).toBe(true)
    expect(isSignedBy(checkpoint, key)).toBe(false)
  })

  test('signatures of others are passed over, and another key of the same name is not ours', () => {
    const noteBy = (name) => new Signer(name, Buffer.alloc(32, 9)).sign(parseCheckpoint(note))
    const witnesses = Array.from({ length: 16 }, (_, index) => noteBy(`witness${index}`).split('\n\n')[1]).join('')
    expect(isSignedBy(parseCheckpoint(note + witnesses), key)).toBe(true)
    expect(isSignedBy(parseCheckpoint(noteBy(signer.origin)), key)).toBe(false)
  })

  test('no edit of a note or of its key verifies', () => {
    const verifies = (text, vkey) => accepted(() => isSignedBy(parseCheckpoint(text), parseVerifierKey(vkey)))
    const keys = editOf(signer.verifierKey).filter((edited) => edited.trim() !== signer.verifierKey)
    fc.assert(
      fc.property(editOf(note), (edited) => !verifies(edited, signer.verifierKey)),
      { numRuns: 500 },
    )
    fc.assert(fc.property(keys, (edited) => !verifies(note, edited)))
  })

  test('a receipt verifies alone, and no edit of it does', () => {
    const proof = rootsOf(sample, inclusionPath(3, sample.length))
    const receipt = formatReceipt({ line: sample[3], index: 3, proof, checkpoint: note })
    expect(verifyReceipt(receipt, key)).toMatchObject({ ok: true, record: { seq: 4 }, checkpoint: { signed: true } })
    expect(verifyReceipt(receipt).doesNotEstablish[0]).toContain('Who made the receipt')
    fc.assert(
      fc.property(editOf(receipt), (edited) => !accepted(() => verifyReceipt(edited, key).ok)),
      { numRuns: 500 },
    )
  })
})
