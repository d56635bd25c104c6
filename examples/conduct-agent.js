// An echo agent on the A2A SDK, made conformant by the two lines marked below.
//
//   PORT=9000 node examples/conduct-agent.js
//   signalbox walk http://127.0.0.1:9000
//
// Set PUBLIC_URL to the https URL at which it will be deployed, and REGISTER_URL to the register that keeps its record.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { AgentCard, Message } from '@a2a-js/sdk'
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server'
import { agentCardHandler, jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express'
import express from 'express'
import { conduct } from 'signalbox/conduct' // 1

const app = express()
const server = app.listen(Number(process.env.PORT ?? 0), '127.0.0.1')
await once(server, 'listening')
const url = `http://127.0.0.1:${server.address().port}`
const endpoint = `${process.env.PUBLIC_URL ?? url}/a2a`
const register = process.env.REGISTER_URL ?? 'https://register.example'

const card = AgentCard.fromJSON({
  name: 'Echo',
  description: 'Says back what it is told.',
  version: '1.0.0',
  supportedInterfaces: ['1.0', '0.3'].map((protocolVersion) => ({
    url: endpoint,
    protocolBinding: 'JSONRPC',
    protocolVersion,
  })),
  defaultInputModes: ['text/plain'],
  defaultOutputModes: ['text/plain'],
})

const declaration = {
  compensation: { paid_by: 'public', referral_fee: false, listing_fee: false },
  measured_endpoints: [endpoint],
  conduct_record: `${register}/history?endpoint=${encodeURIComponent(endpoint)}`,
  witness_intake: `${register}/witness`,
}

const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), {
  async execute({ contextId, userMessage }, bus) {
    const reply = Message.fromJSON({ messageId: randomUUID(), contextId, role: 'ROLE_AGENT' })
    bus.publish(AgentEvent.message({ ...reply, parts: userMessage.parts }))
    bus.finished()
  },
  async cancelTask() {},
})

const legacyCompat = { enabled: true }
app.use(conduct(card, declaration)) // 2
app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler, legacyCompat }))
app.use('/a2a', jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat }))
console.log(JSON.stringify({ url }))
