import { type BusTables, bus } from './bus.js'
import { type FoundationTables, foundation } from './foundation.js'
import type { Migration } from './migration.js'

export interface Tables extends FoundationTables, BusTables {}

export const MIGRATIONS: readonly Migration[] = [foundation, bus]
