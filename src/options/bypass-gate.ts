import { invalidOptions } from '../errors/claude-error.js';

const BYPASS_ARG = /^--(allow-)?dangerously-skip-permissions|(^|=|")bypassPermissions($|")/;

/** Bypass takes two keys: the program asks for it, and whoever runs the program allows it. */
export function requireBypassAllowed(askedBy: string): void {
  if (process.env.RXCLAUDE_ALLOW_BYPASS === '1') return;
  throw invalidOptions(
    `${askedBy} would let every tool run unasked. To allow that, set RXCLAUDE_ALLOW_BYPASS=1 in the host's environment.`,
  );
}

export function gateMode(askedBy: string, mode: unknown): void {
  if (mode === 'bypassPermissions') requireBypassAllowed(askedBy);
}

export function gateDefaultMode(askedBy: string, { permissions }: Record<string, unknown>): void {
  gateMode(askedBy, (permissions as { defaultMode?: unknown } | undefined)?.defaultMode);
}

export function gateArgs(args: readonly string[]): void {
  if (args.some((arg) => BYPASS_ARG.test(arg))) requireBypassAllowed('An argument');
}
