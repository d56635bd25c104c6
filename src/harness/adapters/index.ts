import type { Adapter, Harness } from '../event.js'
import { claude } from './claude.js'
import { codex } from './codex.js'
import { cursor } from './cursor.js'
import { gemini } from './gemini.js'

export const ADAPTERS: Readonly<Record<Harness, Adapter>> = { claude, codex, gemini, cursor }
