// One tick's look at the host's processes. Walking them all is the costly part, so it is done once, and only if needed.
import type { ProcessInfo, ProcessTable } from './process-table.ts';
import { ProcessTree } from './tool-cpu.ts';

export class ProcessSnapshot {
  private walked?: ProcessInfo[];
  private built?: ProcessTree;
  private readonly read = new Map<number, ProcessInfo | undefined>();

  constructor(readonly table: ProcessTable) {}

  get(pid: number): ProcessInfo | undefined {
    if (!this.read.has(pid)) this.read.set(pid, this.table.get(pid));
    return this.read.get(pid);
  }

  get all(): ProcessInfo[] {
    this.walked ??= this.table.all();
    return this.walked;
  }

  get tree(): ProcessTree {
    this.built ??= new ProcessTree(this.all);
    return this.built;
  }
}
