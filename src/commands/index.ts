export type { Commands } from './commands.js';
