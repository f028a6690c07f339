// Node loads each module file by itself, and the library has over a hundred, which would double its import time. So
// they are joined into a few, once as ES modules in dist/ and once as CommonJS in dist/cjs/. The entries are those of
// package.json. Nothing is minified, and the declarations come from tsc.
import { readdirSync, readFileSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { defineConfig } from 'rolldown';
import { esmExternalRequirePlugin } from 'rolldown/plugins';

const manifestOf = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
const { exports, bin, dependencies, peerDependencies } = manifestOf('.');
const entryFiles = Object.values(exports).flatMap((entry) => entry.default ?? []);

function inputOf(files) {
  const names = files.map((file) => /dist\/(.*)\.js$/.exec(file)[1]);
  return Object.fromEntries(names.map((name) => [name, `./src/${name}.ts`]));
}

// What every first run loads. zod and execa are over a hundred files each, which Node opens all at once. That is slow,
// and fails in a host that is short of descriptors, after which Node never tries the import again.
const ALWAYS_INSIDE = ['zod', 'execa', 'split2', 'which', 'read-cmd-shim', 'shlex', 'compare-versions', 'quick-lru'];

// Jest cannot require an ES module, and nor can Node before 20.19.
const ES_MODULES_ONLY = Object.keys(dependencies).filter((name) => {
  const manifest = manifestOf(`node_modules/${name}`);
  return manifest.type === 'module' && !JSON.stringify(manifest.exports ?? '').includes('"require"');
});

/** Keeps our dependencies outside, but for the ones named. Those bring their own, in the versions that they ask for. */
function externalBut(inside) {
  const outside = Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !inside.includes(name));
  return (id, importer) =>
    !importer?.includes('node_modules') && outside.some((name) => id === name || id.startsWith(`${name}/`));
}

/** Ships the licence of each package whose code is inside. */
const licences = {
  name: 'licences',
  generateBundle() {
    const folders = [...this.getModuleIds()].flatMap(
      (id) => /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(id)?.[0] ?? [],
    );
    const notices = [...new Set(folders)].sort().map((folder) => {
      const { name, version } = manifestOf(folder);
      const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
      return `${name} ${version}\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`;
    });
    this.emitFile({ type: 'asset', fileName: 'THIRD-PARTY-LICENSES.txt', source: notices.join('\n\n') });
  },
};

const DECODER = '@exodus/bytes/encoding-lite.js';

/** Options are checked synchronously, so the decoder cannot be imported late. Required, it is set up at its first call. */
const lateDecoder = {
  name: 'late-decoder',
  resolveId: (id, importer) => (id === DECODER && importer.endsWith('.ts') ? '\0decoder' : null),
  load: (id) =>
    id === '\0decoder'
      ? `export const legacyHookDecode = (bytes) => require('${DECODER}').legacyHookDecode(bytes);`
      : null,
};

// Each group takes along what it imports, but for what an earlier group has and what is imported late.
const groups = [
  { name: 'operators', test: /src[\\/]operators[\\/]index/ },
  { name: 'client', test: /src[\\/]index/ },
  // Apart from the server's half, so that a page's bundle has no zod.
  { name: 'browser', test: /src[\\/]web[\\/]connect-session/ },
  { name: 'zod', test: /node_modules[\\/]zod[\\/]/ },
  { name: 'server', test: /src[\\/]web[\\/](.*[\\/])?serve-/ },
];

const common = { plugins: [licences, lateDecoder], transform: { target: 'node20' } };
const output = { chunkFileNames: 'chunks/[name].js', minifyInternalExports: false, codeSplitting: { groups } };

export default defineConfig([
  {
    ...common,
    input: inputOf([...entryFiles, ...Object.values(bin)]),
    external: externalBut(ALWAYS_INSIDE),
    // Node's modules stay outside too, and `require` of one becomes an import, which a user's bundler can follow.
    plugins: [...common.plugins, esmExternalRequirePlugin({ external: [/^node:/, ...builtinModules] })],
    platform: 'neutral',
    resolve: { conditionNames: ['node', 'import', 'default'], mainFields: ['main'] },
    output: { ...output, dir: 'dist', cleanDir: true },
  },
  {
    ...common,
    input: inputOf(entryFiles),
    external: externalBut([...ALWAYS_INSIDE, ...ES_MODULES_ONLY]),
    platform: 'node',
    // Jest has no import() either.
    output: { ...output, dir: 'dist/cjs', format: 'cjs', dynamicImportInCjs: false },
  },
]);
