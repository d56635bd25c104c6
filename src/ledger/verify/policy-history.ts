import { type Adapter, type FieldReader, fieldReader } from './adapter.js'
import type { Check, Entry, Findings } from './findings.js'
import { isHash } from './integrity.js'

type PolicyAdapter = NonNullable<Adapter['policy']>

/** Level 4: every event is bound to the policy in force, and the changes of policy form one history. */
export class PolicyHistoryCheck implements Check {
  private inForce: unknown
  /** VLC-1 takes the first policy from the first event, so changes ahead of that event wait for it. */
  private earlyChange: { readonly index: number; readonly before: unknown } | undefined
  private anchored = false
  private readonly readDigest: FieldReader

  constructor(
    private readonly policy: PolicyAdapter,
    private readonly integrity: Adapter['integrity'],
    private readonly findings: Findings,
  ) {
    this.readDigest = fieldReader(policy.digest_field)
  }

  see(entry: Entry): void {
    const { mode, change_class } = this.policy
    if (mode === 'chain_root' && entry.index === 0) this.root(entry)
    if (entry.class === change_class) this.change(entry)
    else if (mode === 'per_record' && entry.isEvent) this.event(entry)
  }

  finish(): void {
    const { digest_field, change_class } = this.policy
    if ([this.integrity.hash_field, this.integrity.prev_field].includes(digest_field)) {
      this.findings.fail('L4-1', "The adapter takes the chain's own hash for the digest of a policy.")
    }
    if (!change_class) this.findings.lack('L4-2', 'The adapter names no class of policy change.')
    this.findings.pass('L4-1', 'L4-2')
  }

  private root({ record }: Entry): void {
    const { root, hash_field } = this.integrity
    this.inForce = this.readDigest(record)
    const rooted = root.kind === 'field_of_first_record' && root.field === this.policy.digest_field
    if (rooted && isHash(this.inForce) && fieldReader(hash_field)(record)) return
    this.findings.fail('L4-1', 'does not root the chain in the digest of a policy', 0)
  }

  private event({ record, index }: Entry): void {
    const digest = this.readDigest(record)
    if (!this.anchored) this.anchor(digest, index)
    if (digest === this.inForce) return
    if (isHash(digest)) this.findings.fail('L4-2', 'names a policy that no change had put in force', index)
    else this.findings.fail('L4-1', 'names no policy', index)
  }

  private anchor(digest: unknown, index: number): void {
    this.anchored = true
    if (!isHash(digest)) this.findings.fail('L4-1', 'names no policy', index)
    if (!this.earlyChange) this.inForce = digest
    else if (this.earlyChange.before !== digest) {
      this.findings.fail('L4-2', 'changes a policy that no event before it was under', this.earlyChange.index)
    }
  }

  private change({ record, index }: Entry): void {
    const before = fieldReader(this.policy.change_before_field)(record)
    const after = fieldReader(this.policy.change_after_field)(record)
    if ([before, after].some((digest) => typeof digest !== 'string' || digest === '')) {
      this.findings.fail('L4-2', 'changes the policy without naming both digests', index)
    } else if (this.inForce === undefined) this.earlyChange = { index, before }
    else if (before !== this.inForce) this.findings.fail('L4-2', 'changes a policy that was not in force', index)
    this.inForce = after
  }
}
