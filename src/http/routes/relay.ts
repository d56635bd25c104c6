import { listMessages, openMessage } from '../../bus/verbs/traffic.js'
import { showBlackout, switchBlackout } from '../../relay/blackout.js'
import type { Relay } from '../../relay/feature.js'
import { answerHeartbeat, handOutMessages } from '../../relay/handout.js'
import { admitHost, dismissHost, listHosts, revokeHost } from '../../relay/host-verbs.js'
import { takeMessages } from '../../relay/intake.js'
import { joinHub, leaveHub } from '../../relay/joining.js'
import type { Door } from '../door.js'

/** Room for a full batch of the largest messages. */
const BATCH_BYTES = 16 * 1024 * 1024

export function mountRelay(door: Door, { addHost }: Relay): void {
  door.mount([
    { method: 'POST', path: '/v1/hosts', verb: addHost },
    { method: 'GET', path: '/v1/hosts', verb: listHosts },
    { method: 'DELETE', path: '/v1/hosts/:hostId', verb: revokeHost },
    { method: 'POST', path: '/v1/blackout', verb: switchBlackout },
    { method: 'GET', path: '/v1/blackout', verb: showBlackout },

    { method: 'POST', path: '/v1/join', verb: admitHost },
    { method: 'POST', path: '/v1/hosts/:hostId/messages', verb: takeMessages, bodyBytes: BATCH_BYTES },
    { method: 'GET', path: '/v1/hosts/:hostId/messages', verb: handOutMessages },
    { method: 'POST', path: '/v1/hosts/:hostId/heartbeat', verb: answerHeartbeat },
    { method: 'POST', path: '/v1/hosts/:hostId/leave', verb: dismissHost },

    { method: 'POST', path: '/v1/hub', verb: joinHub },
    { method: 'DELETE', path: '/v1/hub', verb: leaveHub },

    // The paths that Vulnetix documents for the same four jobs, with our shapes.
    { method: 'GET', path: '/v1/factory/a2a', verb: listMessages },
    { method: 'POST', path: '/v1/factory/a2a/blackout', verb: switchBlackout },
    { method: 'GET', path: '/v1/belai/a2a/:messageId', verb: openMessage },
    { method: 'POST', path: '/v1/belai/hosts/:hostId/a2a', verb: takeMessages, bodyBytes: BATCH_BYTES },
  ])
}
