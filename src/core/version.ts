/** A constant, so that a hook reads no file to learn it. A test keeps it equal to the package's version. */
export const VERSION = '0.1.0'

export function isNewerVersion(other: unknown): boolean {
  return typeof other === 'string' && other !== VERSION && other.localeCompare(VERSION, 'en', { numeric: true }) > 0
}
