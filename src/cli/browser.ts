import { spawn } from 'node:child_process'

const OPENERS: Partial<Record<NodeJS.Platform, [string, ...string[]]>> = {
  darwin: ['open'],
  // `start` would pass the URL through a shell.
  win32: ['rundll32', 'url.dll,FileProtocolHandler'],
}

/** Opens a URL for a person at a desktop. Callers print it too, so where this does nothing, nothing is lost. */
export function openInBrowser(url: string): void {
  const { DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = process.env
  const desktop = process.platform in OPENERS ? !SSH_CONNECTION : DISPLAY || WAYLAND_DISPLAY
  // Another box chose the URL, and an opener would as soon run a file.
  if (!desktop || !process.stdout.isTTY || !/^https?:\/\//.test(url)) return
  const [command, ...args] = OPENERS[process.platform] ?? ['xdg-open']
  spawn(command, [...args, url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref()
}
