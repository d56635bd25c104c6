import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { parseConfig } from '../../src/core/config/parse.js'
import { root } from '../support/files.js'

const read = (page) => readFileSync(join(root, page), 'utf8')
const docs = readdirSync(join(root, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`)
const pages = ['README.md', 'CONTRIBUTING.md', ...docs]
const anchorsOf = (text) =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  )

test('the configuration reference names every top-level key', () => {
  for (const key of Object.keys(parseConfig('', '')))
    expect(read('docs/configuration.md')).toMatch(new RegExp(`\`${key}[.\`]`))
})

test('the README links to every page', () => {
  for (const page of docs) expect(read('README.md')).toContain(`(${page})`)
})

test.for(pages)('the links of %s lead somewhere, and its YAML is a valid configuration', (page) => {
  expect(read(page)).toMatch(/^# /)
  for (const [, path, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
    const target = path ? join(dirname(page), path) : page
    expect(existsSync(join(root, target)), target).toBe(true)
    if (anchor) expect(anchorsOf(read(target)), target).toContain(anchor)
  }
  for (const [, yaml] of read(page).matchAll(/```yaml\n(.*?)```/gs)) expect(() => parseConfig(yaml, page)).not.toThrow()
})
