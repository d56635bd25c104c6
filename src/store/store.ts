import type { Backend, Execute } from './backend.js'
import { Sql } from './sql.js'
import type { Transaction } from './transaction.js'
import { Wakeups } from './wakeups.js'

const MOST_REMEMBERED = 10_000

export function isPostgresUrl(database: string): boolean {
  return /^postgres(ql)?:\/\//.test(database)
}

/** A box's database. Queries on it read committed rows; writes go through `transact`. */
export class Store extends Sql {
  /** SQLite has no other writer, so what one transaction remembers is still true in the next. */
  private readonly memory = new Map<string, Promise<unknown>>()

  private constructor(
    private readonly connection: Backend,
    readonly wakeups: Wakeups,
  ) {
    super(connection.dialect, connection.read)
  }

  /** Takes a `postgres://` URL or the path of a SQLite file, and loads only that driver. It does not migrate. */
  static async open(database: string): Promise<Store> {
    const wakeups = new Wakeups()
    const backend = isPostgresUrl(database)
      ? await (await import('./postgres.js')).openPostgres(database, wakeups)
      : await (await import('./sqlite.js')).openSqlite(database)
    return new Store(backend, wakeups)
  }

  /** One transaction at a time for each store: a running box leaves this to its `GroupCommit`. */
  async transact<Tx extends Transaction, T>(
    open: (execute: Execute) => Tx | Promise<Tx>,
    work: (transaction: Tx) => Promise<T>,
  ): Promise<T> {
    const { execute, commit, rollback } = await this.connection.begin()
    let transaction: Tx
    let value: T
    try {
      transaction = await open(execute)
      if (this.memory.size > MOST_REMEMBERED) this.memory.clear()
      if (this.dialect === 'sqlite') transaction.memory = this.memory
      value = await work(transaction)
      await transaction.flush()
      await commit([...transaction.topics])
    } catch (thrown) {
      this.memory.clear()
      await rollback()
      throw thrown
    }
    for (const followUp of transaction.followUps) followUp()
    this.wakeups.wake(transaction.topics)
    return value
  }

  /** Call it from `after`, between two transactions. */
  scrub(): void {
    this.connection.scrub?.()
  }

  close(): Promise<void> {
    return this.connection.close()
  }
}
