import type { ModelScript } from 'rxclaude/testing';

/** The scripted model does one thing: it saves "note: ..." with a command, which needs an approval. */
export const script: ModelScript = ({ prompt, prompts, toolResults: [saved] }) => {
  const say = (text: string) => ({ text, wordDelayMs: 25 });
  // A call that Ctrl-C cut short gets its result along with the next prompt.
  if (saved && !saved.text.includes('STOP')) return say(saved.isError ? 'Then I will not save it.' : 'Saved.');
  const note = /^note: ([\w ]+)/im.exec(prompt)?.[1];
  if (!note) return say(`That was message ${prompts.length}. Try "note: buy milk", and I will ask to save it.`);
  return { ...say('I will save that.'), tools: [{ name: 'Bash', input: { command: `echo '${note}' >> notes.txt` } }] };
};
