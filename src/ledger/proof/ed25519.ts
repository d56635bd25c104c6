// Ed25519 public keys travel as their 32 raw bytes, which Node neither reads nor writes.
import { createPublicKey, type KeyObject, verify } from 'node:crypto'

export const KEY_BYTES = 32

export function rawPublicKey(privateKey: KeyObject): Buffer {
  return createPublicKey(privateKey).export({ format: 'der', type: 'spki' }).subarray(-KEY_BYTES)
}

export function verifies(signature: Uint8Array, message: string | Uint8Array, publicKey: Uint8Array): boolean {
  const key = { kty: 'OKP', crv: 'Ed25519', x: Buffer.from(publicKey).toString('base64url') }
  return verify(null, Buffer.from(message), createPublicKey({ key, format: 'jwk' }), signature)
}
