import js from '@eslint/js';
import rxjs from 'eslint-plugin-rxjs-x';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

/** The folders of src/, top layer first. Imports point down this list, or stay within a row. */
const LAYERS = [
  ['cli'],
  ['web', 'react', 'bullmq', 'otel', 'testing'],
  ['client', 'commands'],
  ['turns'],
  ['connection', 'store'],
  ['options', 'process', 'disk'],
  ['operators', 'conversation', 'budget'],
  ['reply'],
  ['events', 'errors'],
];
const IN_BROWSER = ['web', 'react', 'operators', 'conversation', 'budget', 'reply', 'events', 'errors'];

const spawning = { regex: '^(execa|(node:)?child_process)$', message: 'Only src/process starts processes.' };
const nodeOnly = { regex: '^node:', message: 'This folder runs in a browser.' };

const ADAPTERS = LAYERS.slice(0, 2).flat();
const privateModule = {
  regex: `^(\\.\\./)+(?!(operators|disk)/index\\.js$)(${LAYERS.slice(2).flat().join('|')})/`,
  message: 'An adapter imports the public entries and internal.ts.',
};

const layerRules = LAYERS.flatMap((row, depth) =>
  row.map((folder) => {
    const above = LAYERS.slice(0, depth).flat();
    const upward = { regex: `^(\\.\\./)+(${above.join('|')})/`, message: 'Imports point down the layers.' };
    const patterns = [
      ...(above.length > 0 ? [upward] : []),
      ...(ADAPTERS.includes(folder) ? [privateModule] : []),
      ...(folder === 'process' ? [] : [spawning]),
      ...(IN_BROWSER.includes(folder) ? [nodeOnly] : []),
    ];
    return { files: [`src/${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
  }),
);

export default defineConfig(
  { ignores: ['**/dist', 'coverage', 'temp'] },
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { 'no-undef': 'off' } },
  {
    files: ['src/**'],
    extends: [ts.configs.recommendedTypeChecked, rxjs.configs.recommended],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      // An interface that only extends an inferred type gives that type a name in editors and docs.
      '@typescript-eslint/no-empty-object-type': ['error', { allowInterfaces: 'with-single-extends' }],
    },
  },
  layerRules,
  { files: ['{test,marbles}/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
);
