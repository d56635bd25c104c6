// Loaded into every test and every Node process that one starts, so that no default can reach past this machine.
const dns = require('node:dns')
const { syncBuiltinESMExports } = require('node:module')
const net = require('node:net')

const isLoopback = (host) => /^(localhost|(::ffff:)?127(\.\d+){3}|::1)$/.test(host)
const blocked = (host) => Object.assign(new Error(`tests may reach only loopback, not ${host}`), { code: 'ENOTFOUND' })
const needsNoQuery = (host) => !host || net.isIP(host) || isLoopback(host)

const { lookup } = dns
const { lookup: lookupPromise } = dns.promises
dns.lookup = (host, ...rest) =>
  needsNoQuery(host) ? lookup(host, ...rest) : process.nextTick(rest.at(-1), blocked(host))
dns.promises.lookup = (host, ...rest) =>
  needsNoQuery(host) ? lookupPromise(host, ...rest) : Promise.reject(blocked(host))
syncBuiltinESMExports()

const { connect } = net.Socket.prototype
net.Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat()
  const host = typeof first === 'object' ? first.host : second
  if (net.isIP(host) && !isLoopback(host)) {
    process.nextTick(() => this.destroy(blocked(host)))
    return this
  }
  // A resolver that a test injects can name any address.
  this.on('lookup', (_error, address) => address && !isLoopback(address) && this.destroy(blocked(address)))
  return connect.apply(this, args)
}
