#!/usr/bin/env node
import { isHarness } from '../harness/event.js'
import { runHook, waitForWake } from '../harness/hook-client.js'

const args = process.argv.slice(2)
const [command, harness = '', option] = args
const isHook = command === 'hook' && isHarness(harness)

// A hook runs around every tool call, so the forms that `init` writes go past the command-line library.
if (isHook && args.length === 2) runHook(harness)
else if (isHook && args.length === 3 && option === '--wait') waitForWake(harness)
else import('./program.js').then(({ main }) => main(args))
