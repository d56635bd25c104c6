import { ZERO_HASH } from '../adapter.js'
import type { Adapter } from './adapter.js'
import type { Check, Entry, Findings } from './findings.js'
import { isCount, Ordinals } from './ordinals.js'
import { JCS, serialise } from './serialise.js'

/** Whether an adapter describes records laid out as ours are, whoever wrote them. */
export function describesOurLayout({ record_class_field, integrity, coverage }: Adapter): boolean {
  return (
    record_class_field === 'class' &&
    integrity.mechanism === 'sha256-chain-jcs-nested' &&
    integrity.end_marker?.class === 'SEAL' &&
    coverage?.declaration_class === 'COVERAGE'
  )
}

/** What our layout promises beyond VLC-1: exact bytes, numbered lines, and epochs that each close on their own. */
export class LayoutCheck implements Check {
  epochs = 0
  /** The number that the file's first record bears. */
  first = 0
  private epoch: { readonly ordinals: Ordinals; readonly start: number } | undefined
  private nextSeq: number | undefined
  private latestEvent = -1
  private policy: unknown

  constructor(private readonly findings: Findings) {}

  see(entry: Entry): void {
    const { index, line, record } = entry
    // Only a window, which follows some other record, begins above 0.
    if (index === 0 && isCount(record.n) && record.prev !== ZERO_HASH) this.first = record.n
    if (record.n !== this.first + index) this.findings.fail('sequence', `should be number ${this.first + index}`, index)
    // A checkpoint covers the bytes of a line, and the chain only their meaning.
    if (!entry.plainlyJcs && serialise(line, JCS) !== line) {
      this.fail('was reformatted: it is not in RFC 8785 form', entry)
    }

    if (entry.class === 'COVERAGE') this.open(entry)
    else if (!this.epoch) this.fail('lies outside any epoch', entry)
    else if (entry.class === 'SEAL') this.seal(entry, this.epoch.ordinals, this.epoch.start)
    else if (entry.class === 'POLICY') this.changePolicy(entry)
    else this.count(entry, this.epoch.ordinals)
  }

  private open(entry: Entry): void {
    const { next_seq: start, policy_digest: policy } = entry.record
    if (this.epoch) this.fail('opens an epoch before the last one is sealed', entry)
    if (!isCount(start) || start !== (this.nextSeq ?? start)) {
      this.findings.fail('sequence', 'does not resume the sequence where the last epoch left it', entry.index)
    }
    if (policy !== (this.policy ?? policy)) this.fail('opens an epoch under a policy that was not in force', entry)
    this.policy = policy
    this.epoch = { ordinals: new Ordinals(), start: isCount(start) ? start : 0 }
  }

  private changePolicy(entry: Entry): void {
    if (entry.record.before !== this.policy) this.fail('changes a policy that was not in force', entry)
    this.policy = entry.record.after
  }

  private count(entry: Entry, ordinals: Ordinals): void {
    const { seq, from_seq: from, to_seq: to, policy_digest: policy } = entry.record
    if (entry.class === 'LOSS') {
      if (isCount(from) && isCount(to)) ordinals.lost(from, to, entry.index)
    } else if (entry.class !== 'EVENT') this.fail('is of no known class', entry)
    else if (!isCount(seq)) this.findings.fail('sequence', 'has no sequence number', entry.index)
    else {
      ordinals.delivered(seq, entry.index)
      if (seq < this.latestEvent) {
        this.findings.fail(
          'sequence',
          `has sequence number ${seq}, and follows number ${this.latestEvent}`,
          entry.index,
        )
      }
      this.latestEvent = seq
      if (policy !== this.policy) this.fail('names a policy that was not in force', entry)
    }
  }

  private seal(entry: Entry, ordinals: Ordinals, start: number): void {
    const { last_seq: last, head, prev } = entry.record
    const [flaw] = ordinals.flaws(start)
    const highest = ordinals.highest(start - 1)
    if (flaw) this.findings.fail('sequence', flaw.message, flaw.record)
    if (last !== highest) {
      this.findings.fail(
        'sequence',
        `seals an epoch that accounts for numbers up to ${highest}, and names another`,
        entry.index,
      )
    }
    if (head !== prev) this.fail('does not name the hash of the record before it as the head', entry)
    this.nextSeq = highest + 1
    this.epoch = undefined
    this.epochs++
  }

  private fail(message: string, { index }: Entry): void {
    this.findings.fail('layout', message, index)
  }
}
