type Defined<T> = { [Key in keyof T]?: NonNullable<T[Key]> };

/** Drops the keys that hold `undefined` or `null`, so that a value equals its own JSON. */
export const definedOnly = <T extends object>(fields: T): Defined<T> =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null)) as Defined<T>;
