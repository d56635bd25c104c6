/**
 * A map that holds at most `capacity` entries and forgets those longest unused.
 * It drops a whole generation at a time, which costs nothing per entry.
 */
export class BoundedMap<K, V> {
  private recent = new Map<K, V>()
  private older = new Map<K, V>()

  constructor(private readonly capacity: number) {}

  get size(): number {
    return this.recent.size + this.older.size
  }

  get(key: K): V | undefined {
    const recent = this.recent.get(key)
    if (recent !== undefined) return recent
    const older = this.older.get(key)
    return older === undefined ? undefined : this.set(key, older)
  }

  set(key: K, value: V): V {
    this.older.delete(key)
    this.recent.set(key, value)
    if (this.recent.size * 2 >= this.capacity) {
      this.older = this.recent
      this.recent = new Map()
    }
    return value
  }

  delete(key: K): void {
    this.recent.delete(key)
    this.older.delete(key)
  }

  entries(): [K, V][] {
    return [...this.older, ...this.recent]
  }
}
