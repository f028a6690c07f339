export const MASK = '***';

const SECRET_NAME = /KEY|TOKEN(?!S)|SECRET|PASSW|CREDENTIAL|AUTHORIZATION|COOKIE|HEADERS/i;
const SECRET_SHAPES =
  /(?<=sk-ant-)[\w-]{8,}|(?<=[Bb]earer )[\w.~+/=-]{8,}|(?<=:\/\/[^\s:/@]{0,99}:)[^\s/@]{1,999}(?=@)/g;

/** Masking a value shorter than this would garble the text around it. */
const SHORTEST_SECRET = 6;

/** Whether a variable, header or field of this name is likely to hold a credential. */
export const isSecretName = (name: string): boolean => SECRET_NAME.test(name);

/** The credentials among some variables or headers. */
export const secretsIn = (variables: Readonly<Record<string, string | undefined>>): string[] =>
  Object.entries(variables).flatMap(([name, value]) => (value && isSecretName(name) ? [value] : []));

/** Masks the given secrets, and whatever looks like an API key, a bearer token or a URL's password. */
export const redact = (text: string, secrets: readonly string[] = []): string =>
  secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, MASK), text)
    .replace(SECRET_SHAPES, MASK);
