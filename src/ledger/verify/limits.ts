import type { Tally } from './verify.js'

const FORGERY = 'That the log was not rewritten in full, or cut at an earlier seal'

const MOST_NAMED = 5

function some(sources: readonly string[]): string {
  const more = sources.length > MOST_NAMED ? ` and ${sources.length - MOST_NAMED} more in its coverage records` : ''
  return sources.slice(0, MOST_NAMED).join(', ') + more
}

function limitsOfCheckpoint({ checkpoint, first, records }: Tally): (string | false)[] {
  if (!checkpoint) return [`${FORGERY}. Only a checkpoint held elsewhere shows either: pass --checkpoint and --key.`]
  return [
    `${FORGERY}, unless the checkpoint was held elsewhere: whoever has the log's key can sign a rewrite.`,
    !checkpoint.signed && 'Who made the checkpoint. Its signature was not checked: pass --key.',
    checkpoint.size < first + records &&
      `That the records from number ${checkpoint.size} on were not rewritten or cut. The checkpoint is older than they are.`,
  ]
}

/** What a reader might take a passing log to show, and it does not. Each completes "This does not establish:". */
export function limitsOf(tally: Tally): string[] {
  const { first, replayed, unattached, excluded } = tally
  return [
    "That the records are true, or their times. They are the producer's account, and the attested level is its word.",
    unattached.length > 0 && `Anything about what the log does not observe: ${some(unattached)}.`,
    excluded.length > 0 && `Anything about what it leaves out by design: ${some(excluded)}.`,
    first > 0 && `Anything about the ${first} records before this window.`,
    replayed === undefined && 'That the verdicts follow from the policies. None was replayed: that needs --policies.',
    ...limitsOfCheckpoint(tally),
  ].filter((limit) => limit !== false)
}
