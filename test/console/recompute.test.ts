import { expect, test, vi } from 'vitest'
import { checkReceipt } from '../../console/lib/recompute.js'
import { Signer } from '../../src/ledger/proof/signing.js'
import { sample, signer, treeRoot } from '../ledger/logs.js'

test("the checkpoint of a box's other log does not pass under this log's key", async () => {
  vi.stubGlobal('isSecureContext', true)
  const [line] = sample
  const tree = { size: 1, root: treeRoot([line]) }
  const holds = async (checkpoint) =>
    (await checkReceipt({ line, index: 0, proof: [], checkpoint }, signer.verifierKey)).map((step) => step.holds)
  expect(await holds(signer.sign(tree))).toEqual([true, true])

  // The logs share a private key, so the other's signature can be put on a line that names this key.
  const [body, signatureLine] = new Signer('example.org/other', Buffer.alloc(32, 7)).sign(tree).split('\n\n')
  const signature = Buffer.from(signatureLine.split(' ')[2], 'base64')
  signature.write(signer.verifierKey.split('+')[1], 'hex')
  expect(await holds(`${body}\n\n— ${signer.origin} ${signature.toString('base64')}\n`)).toEqual([true, false])
})
