import type { Command } from 'commander'
import { addAnchor } from '../ledger/anchor.js'
import { addExport } from '../ledger/export.js'
import { addProofs } from '../ledger/proofs.js'
import { addReconcile } from '../ledger/reconcile.js'
import { addVerify } from '../ledger/verify.js'
import { addWitnessed } from '../ledger/witnessed.js'

export function register(program: Command): void {
  const ledger = program.command('ledger').description('export, verify, prove and anchor the ledger')
  for (const add of [addExport, addVerify, addProofs, addReconcile, addAnchor, addWitnessed]) add(ledger)
}
