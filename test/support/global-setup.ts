import { postgresPrograms, startCluster } from './cluster.js'

export default async function setup(project) {
  if (!postgresPrograms()) {
    console.warn('PostgreSQL is not installed, so the tests that need it are skipped.')
    return undefined
  }
  const cluster = await startCluster()
  project.provide('postgres', cluster.url)
  return cluster.remove
}
