import type { ReactNode } from 'react'
import { useStatus } from '../../lib/viewer.js'
import { BlackoutPanel } from '../../ui/blackout.js'
import { Page } from '../../ui/layout.js'
import { HostSettings, TokenSettings } from './access.js'
import { PolicyPanel, PolicyTester } from './policy.js'

export function Settings(): ReactNode {
  const { hostName, version, isAdmin } = useStatus()
  return (
    <Page title="Settings" note={`${hostName}, Signalbox ${version}`}>
      <div className="columns even">
        <div className="stack">
          <BlackoutPanel />
          <HostSettings />
          {isAdmin && <TokenSettings />}
        </div>
        <div className="stack">
          <PolicyTester />
          <PolicyPanel />
        </div>
      </div>
    </Page>
  )
}
