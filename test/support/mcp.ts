import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { onTestFinished } from 'vitest'
import { bin } from './cli.js'
import { scratch } from './files.js'

/** The official MCP client, talking to `signalbox mcp` for the box at `home`. It closes when the test ends. */
export async function mcpClient(home, profile = undefined, { cwd = scratch(), ...options } = {}) {
  const client = new Client({ name: 'any-client', version: '1.0.0' }, options)
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [bin, 'mcp', ...(profile ? ['--profile', profile] : [])],
    env: { HOME: process.env.HOME, SIGNALBOX_HOME: home.dir },
    cwd,
  })
  onTestFinished(() => client.close())
  await client.connect(transport)

  /** What the model would read. */
  const text = async (name, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input })
    if (isError === JSON.parse(content[0].text).ok) throw new Error(`isError is wrong for ${content[0].text}`)
    return content[0].text
  }
  return { client, text, call: async (name, input = {}) => JSON.parse(await text(name, input)) }
}
