import type { ReactNode } from 'react'
import type { Hosts } from '../lib/types.js'
import { type Aspect, Lamp } from './marks.js'

type Host = Hosts['hosts'][number]

const ASPECTS: Record<Host['state'], Aspect> = { live: 'clear', stale: 'danger', invited: 'dark', revoked: 'dark' }

export function HostLamp({ state }: Pick<Host, 'state'>): ReactNode {
  return <Lamp aspect={ASPECTS[state]}>{state}</Lamp>
}
