import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { testBox } from '../support/box.js'
import { signalbox } from '../support/cli.js'
import { scratch } from '../support/files.js'
import { verifyLedger } from '../support/ledger-check.js'
import { postgresDatabase } from '../support/postgres.js'

test('a SQLite hub moves to PostgreSQL and back with its ledger, tokens and mail', async (context) => {
  const database = await postgresDatabase(context)
  const [first, second] = [join(scratch(), 'first.db'), join(scratch(), 'second.db')]
  const box = await testBox()
  const [ada, bob] = [await box.session('ada'), await box.session('bob')]
  await ada.dm(bob, 'packed for the move')
  const before = await verifyLedger(box)
  expect(await box.cli(['restore', first, '--database', database])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('running'),
  })
  await box.close()
  expect(await box.cli(['backup', first])).toMatchObject({ code: 0 })
  expect(await box.cli(['restore', first, '--database', database])).toMatchObject({ code: 0 })
  expect(await box.cli(['restore', first, '--database', database])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already holds'),
  })

  const moved = await testBox({ home: box.home.dir, database })
  expect(moved.owner.token).toBe(box.owner.token)
  await moved.as(ada.token).post('/v1/dm', { to: bob.id, text: 'unpacked' })
  expect(await moved.cli(['backup', second, '--database', database])).toMatchObject({ code: 0 })

  const home = scratch()
  expect(await signalbox(['restore', second], { env: { SIGNALBOX_HOME: home } })).toMatchObject({ code: 0 })
  // Reading a backup writes nothing beside it, so it can be on a read-only disk.
  expect(readdirSync(dirname(second))).toEqual(['second.db'])
  const back = await testBox({ home })
  expect((await back.as(bob.token).get('/v1/inbox')).messages).toHaveLength(2)
  expect((await verifyLedger(back)).slice(0, before.length)).toEqual(before)
})

test('a backup overwrites nothing, and a file that is no backup is refused', async () => {
  const box = await testBox()
  const file = join(scratch(), 'notes.txt')
  writeFileSync(file, 'keep me')
  expect(await box.cli(['backup', file])).toMatchObject({ code: 1, stderr: expect.stringContaining('exists') })
  expect(readFileSync(file, 'utf8')).toBe('keep me')
  const restored = await signalbox(['restore', file], { env: { SIGNALBOX_HOME: scratch() } })
  expect(restored).toMatchObject({ code: 1, stderr: expect.stringContaining('not a database') })
})

test.for(['up', 'backup', 'restore'])('%s says why it cannot use a database', async (name, context) => {
  const box = await testBox()
  await box.close()
  const args = { up: ['--port', '0'], backup: [join(scratch(), 'new.db')], restore: [box.home.database] }[name]
  const ran = await box.cli([name, ...args, '--database', `${await postgresDatabase(context)}_missing`, '--json'])
  expect(ran.json()).toMatchObject({ error: 'unavailable', message: expect.stringContaining('does not exist') })
})

test('after a restore, a reader whose cursor is newer than the backup skips nothing', async () => {
  const box = await testBox()
  const [ada, bob] = [await box.session('ada'), await box.session('bob')]
  const [file, home] = [join(scratch(), 'backup.db'), scratch()]
  await box.cli(['backup', file])
  await ada.dm(bob, 'lost with the disk')
  const { cursor } = await bob.get('/v1/inbox')
  await signalbox(['restore', file], { env: { SIGNALBOX_HOME: home } })
  const restored = await testBox({ home })
  await restored.as(ada.token).post('/v1/dm', { to: bob.id, text: 'since' })
  expect((await restored.as(bob.token).get('/v1/inbox', { after: cursor })).messages).toHaveLength(1)
})
