import type { IncomingHttpHeaders } from 'node:http'

/** The extensions named in a request or an answer, under the header of either version. */
export function extensionsIn(headers: IncomingHttpHeaders): string[] {
  const current = headers['a2a-extensions']
  const legacy = headers['x-a2a-extensions']
  if (!current && !legacy) return []
  const named = [current, legacy].flat().join(',').split(',')
  return [...new Set(named.map((uri) => uri.trim()).filter(Boolean))]
}
