import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { migrate } from '../../src/store/migrate.js'
import { Setting } from '../../src/store/settings.js'
import { Store } from '../../src/store/store.js'
import { Transaction } from '../../src/store/transaction.js'
import { scratch } from '../support/files.js'

test('on SQLite a remembered value outlives its commit, but not a rollback', async () => {
  const store = await Store.open(join(scratch(), 'test.db'))
  onTestFinished(() => store.close())
  await migrate(store)
  const transact = (work) => store.transact((execute) => new Transaction(store.dialect, execute), work)
  await transact((transaction) => transaction.remember('key', async () => 'first'))
  expect(await transact((transaction) => transaction.remember('key', async () => 'second'))).toBe('first')

  const colour = new Setting('colour', 'red')
  const undone = transact(async (transaction) => {
    await colour.write(transaction, 'green')
    throw new Error(await colour.read(transaction))
  })
  await expect(undone).rejects.toThrow('green')
  expect(await transact((transaction) => colour.read(transaction))).toBe('red')
})
