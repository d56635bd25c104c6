import { verdictOf } from '../../src/conduct/verdict.js'
import { testBox } from '../support/box.js'

const ROOMY = { total: 1000, perDomain: 1000, perAddress: 1000 }

/** A real box with its register on, called as a stranger calls it. Each reply has its status as `http`. */
export async function testRegister({ register = {}, allow = ['127.0.0.1', '::1'], agents = [], ...options } = {}) {
  const configOf = (keys, more = {}) => ({
    register: { enabled: true, dailyCaps: ROOMY, ...keys },
    outbound: { allow },
    agents,
    ...more,
  })
  const box = await testBox({ config: configOf(register), ...options })
  const ask = async (path, request = {}) => {
    const response = await fetch(box.url + path, request)
    return { ...(await response.json()), http: response.status }
  }
  const { pipeline } = box.services
  return {
    ...box,
    get: (path) => ask(path),
    file: (body) => ask('/witness', { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body) }),
    history: (endpoint, before = '') => ask(`/history?endpoint=${encodeURIComponent(endpoint)}&before=${before}`),
    reconfigure: (keys, more = {}) => box.configure(configOf(keys, more)),
    /** Runs one of the box's background verbs now. */
    run: (name) => pipeline.runAsBox(pipeline.table.find((verb) => verb.name === name)),
  }
}

/** A passing record as another witness might have made it, at another time or with another result. */
export function variant(record, { at = Date.now(), ok = true, ...witness }) {
  const assertions = record.assertions.with(-1, { ...record.assertions.at(-1), result: ok })
  const walked_at = new Date(at).toISOString().replace(/\.\d+/, '')
  return {
    ...record,
    walked_at,
    assertions,
    verdict: verdictOf(assertions),
    witness: { ...record.witness, ...witness },
  }
}
