// A spare that refuses a run's folder is no failure of the run, which then starts a process of its own.
import { ClaudeError } from '../errors/claude-error.js';

const UNCLAIMABLE = 'A process that was started ahead cannot work in this folder.';

export const unclaimable = (): ClaudeError => new ClaudeError('crashed', UNCLAIMABLE);

export const isUnclaimable = ({ message }: { readonly message: string }): boolean => message === UNCLAIMABLE;
