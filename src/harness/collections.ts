export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>()
  for (const item of items) {
    const group = groups.get(keyOf(item))
    if (group) group.push(item)
    else groups.set(keyOf(item), [item])
  }
  return [...groups.values()]
}

/** A map that forgets what was set longest ago. */
export class Recent<T> extends Map<string, T> {
  constructor(private readonly limit: number) {
    super()
  }

  override set(key: string, value: T): this {
    this.delete(key)
    if (this.size >= this.limit) this.delete(this.keys().next().value ?? '')
    return super.set(key, value)
  }
}
