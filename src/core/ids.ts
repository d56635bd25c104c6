import { randomBytes, randomUUID } from 'node:crypto'

/** A UUID of version 7. Ids made later sort later, which keeps inserts at the end of an index. */
export function newId(): string {
  const time = Date.now().toString(16).padStart(12, '0')
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`
}

/** 256 random bits, safe in a URL, a header and a shell. */
export function newSecret(): string {
  return randomBytes(32).toString('base64url')
}
