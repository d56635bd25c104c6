import { setTimeout as sleep } from 'node:timers/promises'
import { client, distinctText } from './http.js'
import { milliseconds } from './measure.js'

/** Gives a measurement: the time from starting a send until a receiver that was already waiting has the message. */
export function delivery(sender, receiver) {
  const [send, read] = [client(sender.url, 1), client(receiver.url, 1)]
  return async () => {
    const waiting = read('/v1/inbox?wait=20', receiver.token)
    await sleep(10)
    let sending
    const took = await milliseconds(async () => {
      sending = send('/v1/dm', sender.token, { to: receiver.agent.id, text: distinctText() })
      if ((await waiting).messages.length !== 1) throw new Error('the message did not arrive')
    })
    await sending
    return took
  }
}
