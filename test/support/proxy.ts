import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { onTestFinished } from 'vitest'

/** A plain TCP load balancer over loopback ports: each connection goes to the next, with no stickiness and no health check. */
export async function tcpProxy(...ports) {
  const sockets = new Set()
  let turn = 0
  const server = createServer((client) => {
    const upstream = connect(ports[turn++ % ports.length], '127.0.0.1')
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from.setNoDelay())
      from.on('error', () => {}).on('close', () => sockets.delete(from) && to.destroy())
      from.pipe(to)
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy()
    server.close()
  })
  const { port } = server.address()
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    /** Leaves the connections that exist half open: nothing passes, and nobody is told. New ones work. */
    freeze() {
      for (const socket of sockets) socket.unpipe().pause()
    },
  }
}
