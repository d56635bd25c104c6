import { z } from 'zod'
import { LIMITS } from '../../core/limits.js'
import { refuse } from '../../core/refusal.js'
import { ANYONE } from '../../guard/caller.js'
import { type Call, READ_ONLY, type Verb, verb } from '../../guard/verb.js'
import { anchoredSize } from '../../ledger/anchor/anchors.js'
import { PUBLIC_LOG } from '../../ledger/record.js'
import { endpointKey } from '../facts.js'
import { type PreflightToolResult, preflightTool } from '../preflight.js'
import { MAX_RECORD_LENGTH, SHA256_HEX } from '../record-rules.js'
import { HISTORY_SCHEMA } from '../register-reading.js'
import { MAX_URL_LENGTH } from '../urls.js'
import { MONTH } from './entry.js'
import { type EndpointSummary, History, walkUrl } from './history.js'
import { ANCHOR_POLICY, storedReply, takeFiling } from './intake.js'
import { findRing, ringLinks } from './months.js'
import { Operator } from './operator.js'
import { throttle } from './quota.js'
import { CLOSED_THROUGH, entryOf, findWalk } from './walks.js'

export const IN_PUBLIC_LOG = "it is recorded in the register's public log"

const DOES_NOT_ESTABLISH = [
  "the quality or safety of any agent's work",
  'that a compensation declaration is true',
  'that a witness saw what it filed: anyone can file a record, under any unsigned name',
  'that an independent witness has no tie to the agent: only their domains were compared',
]

export interface RegisterVerbs {
  readonly file: Verb<unknown, { dedup: boolean }>
  readonly caps: Verb
  readonly pending: Verb
  readonly record: Verb<unknown, { record_canonical: string }>
  readonly history: Verb
  readonly endpoints: Verb
  readonly ring: Verb<unknown, { bytes: Buffer; final: boolean }>
  readonly preflight: Verb<unknown, { result: PreflightToolResult }>
}

const place = z.coerce.number().int().min(0).optional()
const endpointSchema = z.string().min(1).max(MAX_URL_LENGTH).transform(endpointKey)

async function summaryOf({ store, config }: Call, operator: Operator, endpoint: string): Promise<EndpointSummary> {
  const listed = config.register.endpoints.some(({ url }) => endpointKey(url) === endpoint)
  return {
    ...(await new History(store, operator.url, endpoint).summary(listed)),
    no_third_party: operator.serves(endpoint),
  }
}

/** The register's endpoints after `after`, and on the first page those that it lists and has no walk of. */
async function endpointsPage(call: Call, operator: Operator, after: string | undefined): Promise<object> {
  const rows = await call.store.db
    .selectFrom('register_endpoints')
    .select('endpoint')
    .where('endpoint', '>', after ?? '')
    .orderBy('endpoint')
    .limit(LIMITS.page + 1)
    .execute()
  const named = rows.slice(0, LIMITS.page).map(({ endpoint }) => endpoint)
  const listed = after === undefined ? call.config.register.endpoints.map(({ url }) => endpointKey(url)) : []
  const endpoints: EndpointSummary[] = []
  for (const endpoint of new Set([...named, ...listed])) {
    const summary = await summaryOf(call, operator, endpoint)
    if (named.includes(endpoint) || summary.walks === 0) endpoints.push(summary)
  }
  return { endpoints, next: rows.length > LIMITS.page ? named.at(-1) : null }
}

/** Answers preflight's two questions from the store, since a box cannot count on reaching its own public URL. */
async function readOwn(call: Call, operator: Operator, url: string): Promise<unknown> {
  const { searchParams, pathname } = new URL(url)
  const endpoint = searchParams.get('endpoint')
  if (endpoint === null) return { record_canonical: (await findWalk(call.store, pathname.replace(/.*\//, '')))?.record }
  return { schema: HISTORY_SCHEMA, entries: [], ...(await summaryOf(call, operator, endpointKey(endpoint))) }
}

/** What anyone may ask of a register. */
export function registerVerbs(publicUrl: () => string): RegisterVerbs {
  const open = <Input, Output extends object>(
    name: string,
    summary: string,
    input: z.ZodType<Input>,
    run: (input: Input, call: Call, operator: Operator) => Promise<Output>,
  ): Verb<Input, Output> =>
    verb({
      name: `register.${name}`,
      summary,
      allow: ANYONE,
      input,
      unrecorded: READ_ONLY,
      run: (given, call) => run(given, call, new Operator(publicUrl(), call.config)),
    })

  // The protocol has its own answer for each bad member, so the schema only names them.
  const member = z.unknown().optional()
  const filing = z.object({
    record_canonical: member,
    signature_ed25519_b64: member,
    public_key_ed25519_b64: member,
    commitment_salt_hex: member,
  })
  const file = open('file', 'File a walk.', filing, (body, call, operator) => takeFiling(call, operator, body))

  return {
    file: { ...file, public: true, unrecorded: IN_PUBLIC_LOG },

    caps: open('caps', 'Say how to file a walk, and the caps.', z.object({}), async (_, { config }, { url }) => {
      const { total, perDomain, perAddress } = config.register.dailyCaps
      return {
        how: `POST ${url}/witness with {record_canonical, signature_ed25519_b64?, public_key_ed25519_b64?}`,
        caps: {
          max_bytes: MAX_RECORD_LENGTH,
          daily_global: total,
          daily_per_domain: perDomain,
          daily_per_ip: perAddress,
        },
        anchor_policy: ANCHOR_POLICY,
      }
    }),

    pending: open(
      'pending',
      'List the walks that no anchor covers yet.',
      z.object({ after: place }),
      async ({ after = 0 }, { store }, { url }) => {
        const from = Math.max(after + 1, await anchoredSize(store, PUBLIC_LOG))
        const rows = await store.db
          .selectFrom('register_walks')
          .select(['n', 'entry'])
          .where('n', '>=', from)
          .orderBy('n')
          .limit(LIMITS.page)
          .execute()
        const pending = rows.map(entryOf).map((entry) => ({ ...entry, url: walkUrl(url, entry.sha) }))
        return { count: pending.length, pending, next: rows[LIMITS.page - 1]?.n ?? null }
      },
    ),

    record: open(
      'record',
      'Give a filed walk by its hash.',
      z.object({ sha: z.string() }),
      async ({ sha }, call, operator) => {
        const row = SHA256_HEX.test(sha) && (await findWalk(call.store, sha))
        if (!row)
          return refuse('not_found', 'No walk with this hash was filed here.', 'Give its whole SHA-256, in lower case.')
        const { name: witness_name, vantage, endpoint } = entryOf(row)
        return {
          ...(await storedReply(call, operator, row)),
          ...{ endpoint, witness_name, vantage },
          record_canonical: row.record,
          signature_ed25519_b64: row.signature,
          public_key_ed25519_b64: row.public_key,
        }
      },
    ),

    history: open(
      'history',
      "Give an endpoint's state, walks and monthly records.",
      z.object({ endpoint: endpointSchema, before: place }),
      async ({ endpoint, before }, call, operator) => ({
        schema: HISTORY_SCHEMA,
        ...(await summaryOf(call, operator, endpoint)),
        ...(await new History(call.store, operator.url, endpoint).page(before)),
        rings: await ringLinks(call.store, operator.url, endpoint),
        does_not_establish: DOES_NOT_ESTABLISH,
      }),
    ),

    endpoints: open(
      'endpoints',
      "List the register's endpoints.",
      z.object({ after: endpointSchema.optional() }),
      async ({ after }, call, operator) => ({
        ...(await endpointsPage(call, operator, after)),
        witness_intake: `${operator.url}/witness`,
        export_url: `${operator.url}/ledger/export.jsonl`,
        does_not_establish: DOES_NOT_ESTABLISH,
      }),
    ),

    ring: open(
      'ring',
      "Give an endpoint's monthly record.",
      z.object({ slug: z.string(), month: z.string() }),
      async ({ slug, month }, call) => {
        const { store } = call
        if (month > (await CLOSED_THROUGH.read(store))) throttle(call, 'monthly records')
        const wellFormed = /^[\w-]+$/.test(slug) && MONTH.test(month)
        const endpoint =
          wellFormed &&
          (await store.db.selectFrom('register_endpoints').selectAll().where('slug', '=', slug).executeTakeFirst())
        const ring = endpoint && (await findRing(store, endpoint, month))
        return (
          ring || refuse('not_found', 'There is no such monthly record.', "An endpoint's /history lists its records.")
        )
      },
    ),

    preflight: open(
      'preflight',
      "Read an agent's card and what this register holds of it.",
      z.object({ agent: z.string() }),
      async ({ agent }, call, operator) => {
        throttle(call, 'preflights')
        const register = { url: operator.url, read: (url: string) => readOwn(call, operator, url) }
        return { result: await preflightTool(agent, { allow: call.config.outbound.allow, register }) }
      },
    ),
  }
}
