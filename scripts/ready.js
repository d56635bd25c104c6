// Lets `npm start` and `npm test` work alone in a fresh clone.
import { execSync } from 'node:child_process'
import { existsSync } from 'node:fs'

// `npm ci` also builds, through the `prepare` script.
const installed = existsSync('node_modules/.package-lock.json')
execSync(installed ? 'npm run --silent build' : 'npm ci --include=dev', { stdio: 'inherit' })
