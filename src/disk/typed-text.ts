import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** The text of a file that a person saved, decoded as the Encoding Standard says. Windows PowerShell saves UTF-16. */
export const typedText = (bytes: Uint8Array): string => legacyHookDecode(bytes);
