import canonicalize from 'canonicalize'
import type { Json } from './json.js'

/** RFC 8785 text: the same value always gives the same bytes. */
export function canonicalJson(value: Json): string {
  // The library gives `undefined` only for values that `Json` excludes.
  return canonicalize(value) as string
}
