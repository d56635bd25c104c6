import { z } from 'zod'
import type { Adapter } from './adapter.js'
import { type Findings, REQUIREMENT_IDS, REQUIREMENTS, type Requirement } from './findings.js'

const OVERFLOW_BEHAVIOURS = ['block', 'drop_oldest', 'drop_newest', 'drop_counted']
const OUTSIDE_MODES = ['kernel', 'hypervisor', 'external_host', 'network_tap', 'hardware', 'external_proxy']

const text = z.string().min(1)
const digest = z.string().regex(/^sha256:[0-9a-f]{64}$/)
const citation = z.object({
  test: text,
  runner: text,
  runner_digest: digest,
  output_digest: digest,
  negative_control: z.unknown().refine(Boolean),
  result: z.string().regex(/^pass$/i),
})

/** Relays what the producer asserts through the adapter. It runs last, since two rows rest on the others. */
export function relayAttestations(adapter: Adapter, findings: Findings): void {
  const { integrity, loss, coverage, policy, independence: boundary, evidence } = adapter
  const claim = (id: Requirement, made: unknown, what: string): void =>
    made ? findings.pass(id) : findings.lack(id, `The adapter does not state that ${what}.`)
  const test = coverage?.bidirectional_test
  const outside = OUTSIDE_MODES.includes(boundary?.mode ?? '') && boundary?.audited_process_can_write_records === false

  claim('L1-2', integrity.documented, 'the hash recipe is public')
  claim(
    'L1-4',
    integrity.primitive && integrity.primitive_documented,
    "the hash's strength and lifetime are documented",
  )
  claim('L2-4', OVERFLOW_BEHAVIOURS.includes(loss?.overflow_behaviour ?? ''), 'overflow blocks or is counted')
  claim('L3-4', test?.exists && test.negative_control, 'coverage is tested both ways, with a negative control')
  claim('L3-5', coverage && adapter.non_event_classes.includes(coverage.declaration_class), 'coverage is no event')
  claim('L4-3', policy?.replay?.reference, 'policies can be retrieved and verdicts replayed')
  claim('L4-4', policy?.replay?.deterministic, 'decisions are deterministic')
  claim('L5-1', outside, 'the audited process is unable to write the log')
  claim('L5-2', boundary?.boundary_statement, 'there is a trust boundary, and where')
  claim('L5-3', boundary?.reconciliation?.bidirectional, 'self-reports are reconciled in both directions')
  claim('L5-5', boundary?.reconciliation?.scope_declared, 'the scope of a reconciliation is recorded')

  for (const id of REQUIREMENT_IDS) {
    const cited = evidence?.[`VLC-${id}`]
    if (REQUIREMENTS[id] === 'attested' && cited !== undefined && !citation.safeParse(cited).success) {
      findings.lack(id, 'The evidence that the adapter cites is incomplete.')
    }
  }
  if (findings.structuralLevel() >= 3) findings.pass('L5-4')
  else findings.lack('L5-4', 'The log is below structural L3.')
  claim('L5-6', findings.holds('L3-1d'), 'its coverage has a basis')
}
