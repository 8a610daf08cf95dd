export type ServerName = 'prometheus' | 'alertmanager' | 'victoria-metrics';
export type ToolName = 'promtool' | 'amtool' | 'prometheus';

/** Debian 12's programs are the oldest that the files must suit. */
export type Release = 'oldest' | 'current';

/** The contents of a program's working folder, by relative path. */
export type Files = Record<string, string>;

export interface Server {
  url: string;
  stop(): Promise<void>;
}

export interface ToolOptions {
  files?: Files;
  /** Standard input. */
  input?: string;
}

interface ToolResult {
  code: number | null;
  /** Standard output and standard error together. */
  output: string;
}

/** A way to run the stack's programs. */
export interface Runtime {
  /** Resolves once the server is ready. */
  serve(name: ServerName, args: string[], files: Files): Promise<Server>;
  run(name: ToolName, args: string[], options: ToolOptions): Promise<ToolResult>;
  /** The `host:port` at which servers started from now on reach a port on this host's loopback. */
  hostAddress(port: number): Promise<string>;
}
