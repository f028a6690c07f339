/** What the CLI signs in with. `stored` is whatever `claude auth login` has saved, if anything. */
export type SignIn = 'bedrock' | 'vertex' | 'foundry' | 'api_key' | 'oauth_token' | 'stored';

/** In the order in which they win. */
export const SIGN_IN_VARIABLES: readonly (readonly [name: string, signIn: SignIn])[] = [
  ['CLAUDE_CODE_USE_BEDROCK', 'bedrock'],
  ['CLAUDE_CODE_USE_VERTEX', 'vertex'],
  ['CLAUDE_CODE_USE_FOUNDRY', 'foundry'],
  ['ANTHROPIC_API_KEY', 'api_key'],
  ['ANTHROPIC_AUTH_TOKEN', 'api_key'],
  ['CLAUDE_CODE_OAUTH_TOKEN', 'oauth_token'],
];

/** The sign-in that an environment selects. It starts nothing and reads no settings; `auth.status()` does both. */
export function detectSignIn(env: Readonly<Record<string, string | undefined>> = process.env): SignIn {
  const isOn = (name: string): boolean =>
    (name.includes('_USE_') ? /^(1|true|yes|on)$/i : /./).test(env[name]?.trim() ?? '');
  return SIGN_IN_VARIABLES.find(([name]) => isOn(name))?.[1] ?? 'stored';
}
