import type { ReactNode } from 'react'
import { path, remove } from '../lib/api.js'
import type { Hosts } from '../lib/types.js'
import { Action } from './controls.js'
import { Empty } from './layout.js'
import { type Aspect, Lamp } from './marks.js'

type Host = Hosts['hosts'][number]

const ASPECTS: Record<Host['state'], Aspect> = { live: 'clear', stale: 'danger', invited: 'dark', revoked: 'dark' }

export function HostLamp({ state }: Pick<Host, 'state'>): ReactNode {
  return <Lamp aspect={ASPECTS[state]}>{state}</Lamp>
}

export function RevokeHost({ hostId }: Pick<Host, 'hostId'>): ReactNode {
  return (
    <Action run={() => remove(path`v1/hosts/${hostId}`)} confirm="Revoke for good">
      Revoke
    </Action>
  )
}

export const NO_HOSTS = <Empty command="signalbox host add NAME">No other machine has joined.</Empty>
