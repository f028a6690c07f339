import type { Command, ContentBlock, ElicitationAnswer, JsonSchema, PermissionDecision } from '../../index.js';

/** A tool call that was let through. */
export interface FakeToolRun {
  /** The tool, such as `Bash`. */
  readonly name: string;
  /** Its arguments, with any change that a hook or an approval made. */
  readonly input: Readonly<Record<string, unknown>>;
  /** When. */
  readonly at: number;
}

/** An answer to a permission request that reached the fake. */
export interface FakeAnswer {
  /** The tool that was asked about. */
  readonly toolName: string;
  /** The answer. */
  readonly decision: PermissionDecision;
  /** When. */
  readonly at: number;
}

/** An answer to an elicitation that reached the fake. */
export interface FakeElicitation {
  /** What was asked. */
  readonly message: string;
  /** The answer. */
  readonly answer: ElicitationAnswer;
  /** When. */
  readonly at: number;
}

/** The options of a run as the CLI has them, with the changes that a session's controls have made. */
export interface FakeRunOptions {
  /** The model, as it was named. Default `claude-sonnet-4-6`. */
  readonly model: string;
  /** The permission mode. */
  readonly permissionMode: string;
  /** The effort, if one is set. */
  readonly effort: string | undefined;
  /** The working folder. Default `/project`. */
  readonly cwd: string;
  /** The built-in tools that `tools` names and the host's tools, without those that are disallowed. */
  readonly tools: readonly string[];
  /** `systemPrompt` and then `appendSystemPrompt`. Empty with neither. */
  readonly systemPrompt: string;
  /** The JSON Schema that is asked for, if any. */
  readonly jsonSchema: JsonSchema | undefined;
}

/** One attempt at a prompt that was given the go-ahead. Times are RxJS's, so virtual under `TestScheduler`. */
export interface FakeRun {
  /** The text that the script was given. */
  readonly prompt: string;
  /** The message as it came, which is `continue` for a retry that continues a conversation. */
  readonly sent: string | readonly ContentBlock[];
  /** From 1. */
  readonly attempt: number;
  /** Its conversation. */
  readonly sessionId: string;
  /** The options that it started with. */
  readonly options: FakeRunOptions;
  /** When the script was subscribed to. */
  readonly startedAt: number;
  /** When it ended, if it has. */
  endedAt?: number;
  /** How it stands. `stopped` means that the client ended it, and `suspended` that it can be resumed. */
  outcome: 'running' | 'suspended' | 'completed' | 'failed' | 'stopped' | 'crashed';
  /** What it has spent, in US dollars. */
  costUsd: number;
  /** The calls that ran, in order. */
  tools: FakeToolRun[];
  /** The answers to its permission requests, in order. */
  readonly answers: FakeAnswer[];
  /** The answers to its elicitations, in order. */
  readonly elicitations: FakeElicitation[];
  /** The text of each prompt that joined it, and when. */
  readonly joined: { readonly prompt: string; readonly at: number }[];
}

/** One process that the client started. */
export interface FakeProcess {
  /** What the client would have run. */
  readonly command: Command;
  /** When it started. */
  readonly startedAt: number;
  /** When it ended, if it has. */
  endedAt?: number;
  /** Ends it as SIGKILL does, whatever it is doing or waiting for. */
  kill(): void;
}
