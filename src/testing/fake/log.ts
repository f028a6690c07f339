import type { PermissionDecision } from '../../events/permissions.js';
import type { ContentBlock } from '../../events/schemas/content.js';
import type { Command } from '../../process/spawn.js';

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
  /** When the script was subscribed to. */
  readonly startedAt: number;
  /** When it ended, if it has. */
  endedAt?: number;
  /** How it stands. `stopped` means that the client ended it. */
  outcome: 'running' | 'completed' | 'failed' | 'stopped' | 'crashed';
  /** What it has spent, in US dollars. */
  costUsd: number;
  /** The calls that ran, in order. */
  tools: FakeToolRun[];
  /** The answers to its permission requests, in order. */
  readonly answers: FakeAnswer[];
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
