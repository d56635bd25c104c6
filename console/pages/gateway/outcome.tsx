import type { ReactNode } from 'react'
import { duration } from '../../lib/words.js'
import { type Aspect, Lamp } from '../../ui/marks.js'

export function aspectOf(outcome: string): Aspect {
  if (outcome === 'ok') return 'clear'
  return outcome === 'running' ? 'dark' : outcome === 'unknown' ? 'caution' : 'danger'
}

export function Outcome({ outcome }: { outcome: string }): ReactNode {
  return <Lamp aspect={aspectOf(outcome)}>{outcome.replaceAll('_', ' ')}</Lamp>
}

export function took({ startedAt, endedAt }: { startedAt: number; endedAt: number | null }): string {
  return endedAt === null ? '' : duration(endedAt - startedAt)
}
