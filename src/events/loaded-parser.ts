import type { Frame, UnknownEvent } from './claude-event.js';
import type { ControlFrame } from './schemas/control.js';

export type Parsed = Frame | ControlFrame | UnknownEvent;
export type Parser = (line: string) => Parsed;

/** Set by parse.ts as it loads. */
export const loaded: { parser?: Parser } = {};
