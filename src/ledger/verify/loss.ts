import { type Adapter, type FieldReader, fieldReader } from './adapter.js'
import type { Check, Entry, Findings } from './findings.js'
import { isCount, Ordinals } from './ordinals.js'

type LossAdapter = NonNullable<Adapter['loss']>

/** Level 2: the events delivered and those declared lost must add up to what the producer counted. */
export class LossCheck implements Check {
  lost = 0
  produced: number | undefined
  private delivered = 0
  private latestCount: unknown
  private readonly ordinals = new Ordinals()
  private readonly readOrdinal: FieldReader
  private readonly readRunningCount: FieldReader

  constructor(
    private readonly loss: LossAdapter,
    private readonly endClass: string | undefined,
    private readonly findings: Findings,
  ) {
    this.readOrdinal = fieldReader(loss.event_ordinal_field ?? loss.ordinal_field)
    this.readRunningCount = fieldReader(loss.produced.kind === 'field_of_any' ? loss.produced.field : undefined)
  }

  see(entry: Entry): void {
    this.latestCount = this.readRunningCount(entry.record) ?? this.latestCount
    if (entry.class === this.loss.declaration_class) this.declare(entry)
    if (!entry.isEvent) return
    this.delivered++
    const ordinal = this.readOrdinal(entry.record)
    if (isCount(ordinal)) this.ordinals.delivered(ordinal, entry.index)
  }

  finish(last: Entry): void {
    const { findings, delivered, lost, loss } = this
    if (!loss.declaration_class) findings.lack('L2-2', 'The adapter names no class of loss record.')
    for (const { kind, message, record } of this.ordinals.flaws()) {
      const breaksLevel = kind === 'lost and delivered' || (kind === 'gap' && loss.mode === 'ordinal')
      findings.fail(breaksLevel ? 'L2-2' : 'sequence', message, record)
    }
    findings.pass('L2-2', 'L2-3')
    // The missing end marker is already a fault, and it is the cause.
    if (last.class !== this.endClass) return
    const produced = this.producedBy(last)
    if (!isCount(produced)) {
      findings.fail('L2-1', 'does not say how many records were produced', last.index)
      return
    }
    this.produced = produced
    findings.pass('L2-1', 'L2-5', 'L2-6')
    if (delivered + lost === produced) return
    findings.fail(
      'L2-5',
      `The log is not complete: ${delivered} delivered + ${lost} declared lost ≠ ${produced} produced.`,
    )
    findings.lack('L2-6', 'The log is not complete.')
  }

  private declare({ record, index }: Entry): void {
    const { count_field, interval_fields, interval } = this.loss
    const count = fieldReader(count_field)(record)
    const [from, to] = interval_fields?.map((name) => fieldReader(name)(record)) ?? []
    if (isCount(count)) this.lost += count
    if (!isCount(count)) this.findings.fail('L2-2', 'declares a loss without a count', index)
    else if (isCount(from) && isCount(to) && count > 0 && to - from + 1 === count) this.ordinals.lost(from, to, index)
    else if (interval_fields || interval !== 'position') {
      this.findings.fail('L2-2', `declares ${count} lost without a range of that size`, index)
    }
  }

  private producedBy({ record }: Entry): unknown {
    const { produced } = this.loss
    const read = (name: string): number => {
      const value = fieldReader(name)(record)
      return isCount(value) ? value : Number.NaN
    }
    switch (produced.kind) {
      case 'field_of_any':
        return this.latestCount
      case 'field_of_end_marker':
        return read(produced.field)
      case 'sum_of_end_marker_fields':
        return produced.fields.reduce((sum, name) => sum + read(name), 0)
      case 'max_ordinal':
        return read(produced.high_water_field) - produced.start + 1
    }
  }
}
