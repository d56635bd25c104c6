import { readReply } from '../../bridge/kept-replies.js'
import type { Door } from '../door.js'

export function mountBridge(door: Door): void {
  door.mount([{ method: 'GET', path: '/v1/replies/:messageId', verb: readReply }])
}
