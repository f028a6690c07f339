import { lockConversation } from '../../src/store/file-lock.js';

const [configDir, mode] = process.argv.slice(2) as [string, string];
await lockConversation(configDir, 'one', new AbortController().signal);
console.log('held');
if (mode === 'stay') process.stdin.resume();
