// Finds a series in a tree of label values. Joining a new key for each count makes the fold a quarter slower.

interface Node<Entry> {
  name: string;
  entry?: Entry;
  children?: Map<string, Node<Entry>>;
  /** The child that was last asked for. Events come in runs, so the next look-up usually wants it too. */
  latest?: Node<Entry>;
}

function newNode<Entry>(name: string): Node<Entry> {
  return { name, entry: undefined, children: undefined, latest: undefined };
}

function childOf<Entry>(node: Node<Entry> | undefined, name: string): Node<Entry> | undefined {
  if (node && node.latest?.name !== name) node.latest = node.children?.get(name);
  return node?.latest;
}

export class SeriesCache<Entry> {
  private root = newNode<Entry>('');

  get(name: string, labels: readonly string[]): Entry | undefined {
    let node = childOf(this.root, name);
    for (const label of labels) node = childOf(node, label);
    return node?.entry;
  }

  set(name: string, labels: readonly string[], entry: Entry): void {
    let node = this.root;
    for (const part of [name, ...labels]) {
      const child = childOf(node, part) ?? newNode(part);
      node.children ??= new Map();
      node.children.set(part, child);
      node = child;
    }
    node.entry = entry;
  }

  clear(): void {
    this.root = newNode('');
  }
}
