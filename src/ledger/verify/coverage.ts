import { type Adapter, fieldReader } from './adapter.js'
import type { Check, Entry, Findings } from './findings.js'

type CoverageAdapter = NonNullable<Adapter['coverage']>

function sourcesIn(value: unknown): string[] | undefined {
  if (typeof value === 'string') return value.split(/[,\s]+/).filter(Boolean)
  return Array.isArray(value) && value.every((source) => typeof source === 'string') ? value.filter(Boolean) : undefined
}

/** Level 3: before any event, the log says which sources it observes and which it does not. */
export class CoverageCheck implements Check {
  /** Every source that some coverage record left unattached, and every one that some excluded. */
  readonly unattached = new Set<string>()
  readonly excluded = new Set<string>()
  private declared = false

  constructor(
    private readonly coverage: CoverageAdapter,
    private readonly adapter: Adapter,
    private readonly findings: Findings,
  ) {}

  see(entry: Entry): void {
    if (entry.class === this.coverage.declaration_class) this.declare(entry)
    else if (entry.isEvent && !this.declared) {
      this.findings.fail('L3-3', 'comes before any coverage record', entry.index)
    }
  }

  finish(): void {
    const { findings, adapter } = this
    const { declaration_class: name } = this.coverage
    const { integrity, loss, policy, marker_classes } = adapter
    const otherRoles = [integrity.end_marker?.class, loss?.declaration_class, policy?.change_class, ...marker_classes]
    if (!this.declared) findings.fail('L3-1a', `The log has no ${name} record.`)
    if (otherRoles.includes(name)) findings.fail('L3-1a', `The adapter gives the class ${name} a second role.`)
    findings.pass('L3-1a', 'L3-3')
    if (findings.holds('L3-1a')) findings.pass('L3-1b', 'L3-1d', 'L3-2', 'L3-6')
  }

  private declare({ record, index }: Entry): void {
    const { attached_field, unattached_field, by_design_field, basis_field } = this.coverage
    const malformed = (why: string): void => this.findings.fail('L3-1a', why, index)
    const names = new Set([attached_field, unattached_field, by_design_field])
    const [attached, unattached, excluded] = [...names].map((name) => sourcesIn(fieldReader(name)(record)))
    this.declared = true
    if (!fieldReader(basis_field)(record)) this.findings.lack('L3-1d', 'The log does not say why its sources are all.')
    if (index === 0 && this.adapter.integrity.root.kind === 'field_of_first_record') malformed('is outside the chain')
    if (!attached?.length || !unattached || !excluded) {
      malformed('does not list attached, unattached and excluded sources apart')
      return
    }
    const all = [attached, unattached, excluded].flatMap((sources) => [...new Set(sources)])
    if (new Set(all).size < all.length) malformed('names one source in two lists')
    for (const source of unattached) this.unattached.add(source)
    for (const source of excluded) this.excluded.add(source)
  }
}
