// A process that stands in for a harness: it is the parent of hooks and of an MCP server, and it can be killed.
import { exec } from 'node:child_process'

process.title = process.env.STAND_IN_NAME ?? 'node'

let client

const actions = {
  run: ({ line, input, env }) =>
    new Promise((resolve) => {
      const child = exec(line, { env: { ...process.env, ...env } }, (_error, stdout, stderr) =>
        resolve({ code: child.exitCode, stdout, stderr }),
      )
      child.stdin.end(input)
    }),
  async connect({ name, args, env }) {
    const { Client } = await import('@modelcontextprotocol/client')
    const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio')
    client = new Client({ name, version: '1' })
    await client.connect(new StdioClientTransport({ command: process.execPath, args, env: { ...process.env, ...env } }))
  },
  callTool: (params) => client.callTool(params),
}

process.on('message', async ({ id, action, input }) => process.send({ id, result: await actions[action](input) }))
process.on('disconnect', () => process.exit())
