import { readFileSync } from 'node:fs'
import type { Home } from './home.js'

/** The shortest limit on a socket's path among the systems that we run on: macOS's. */
const MAX_SOCKET_PATH = 103

/** Whether the socket can be a file in the home folder. If not, the box picks a private address and writes it down. */
export function socketFitsHome(home: Home): boolean {
  return process.platform !== 'win32' && Buffer.byteLength(home.socket) <= MAX_SOCKET_PATH
}

/** Where to connect to the box of this home. Read it anew for each connection: it can change when a box restarts. */
export function socketAddress(home: Home): string {
  if (socketFitsHome(home)) return home.socket
  try {
    return readFileSync(home.socketPointer, 'utf8')
  } catch {
    // No box has started yet. Nothing listens here either, so the caller sees an ordinary failed connection.
    return process.platform === 'win32' ? `\\\\.\\pipe\\${home.socket}` : '/nonexistent/signalbox.sock'
  }
}
