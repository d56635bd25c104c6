import { type BusTables, bus } from './bus.js'
import { type FoundationTables, foundation } from './foundation.js'
import type { Migration } from './migration.js'
import { type RelayTables, relay } from './relay.js'

export interface Tables extends FoundationTables, BusTables, RelayTables {}

export const MIGRATIONS: readonly Migration[] = [foundation, bus, relay]
