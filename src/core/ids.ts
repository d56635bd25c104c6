import { randomBytes, randomUUID } from 'node:crypto'

/** How every id that is made at this time begins. */
export function idPrefixAt(time: number): string {
  const hex = time.toString(16).padStart(12, '0')
  return `${hex.slice(0, 8)}-${hex.slice(8)}`
}

/** A UUID of version 7. Ids made later sort later, which keeps inserts at the end of an index. */
export function newId(): string {
  return `${idPrefixAt(Date.now())}-7${randomUUID().slice(15)}`
}

/** 256 random bits, safe in a URL, a header and a shell. */
export function newSecret(): string {
  return randomBytes(32).toString('base64url')
}
