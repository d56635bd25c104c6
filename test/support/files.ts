import { existsSync, mkdtempSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const root = fileURLToPath(new URL('../..', import.meta.url))

/** A new empty folder, removed with the test file's scratch home. */
export const scratch = () => mkdtempSync(join(homedir(), 'd'))

/** The path of a public test file. These are kept beside the checkout, so a test is skipped where they are absent. */
export function publicData(context, ...path) {
  const file = join(root, '..', 'shared', 'data', ...path)
  context.skip(!existsSync(file), `the public test data is not at ../shared/data/${path.join('/')}`)
  return file
}
