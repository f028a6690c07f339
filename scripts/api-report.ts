// Compares the public API in dist/ with the reports in etc/. `npm run api -- --update` rewrites them.
import { mkdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { CompilerState, Extractor, ExtractorConfig, type IConfigFile } from '@microsoft/api-extractor';

const { exports } = JSON.parse(readFileSync('package.json', 'utf8')) as {
  exports: Record<string, { default: string }>;
};
const entries = Object.entries(exports)
  .filter(([path]) => path !== './package.json')
  .map(([path, { default: file }]) => ({
    name: `rxclaude${path.slice(1).replace('/', '-')}`,
    types: resolve(file.replace(/js$/, 'd.ts')),
  }));

const silent = { default: { logLevel: 'none' } };
const configs = entries.map(({ name, types }) =>
  ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: resolve('package.json'),
    configObject: {
      projectFolder: resolve('.'),
      mainEntryPointFilePath: types,
      newlineKind: 'lf',
      compiler: { overrideTsconfig: { compilerOptions: { module: 'nodenext', types: ['node'], skipLibCheck: true } } },
      apiReport: {
        enabled: true,
        reportFileName: name,
        reportFolder: resolve('etc'),
        reportTempFolder: resolve('temp'),
      },
      messages: { compilerMessageReporting: silent, extractorMessageReporting: silent, tsdocMessageReporting: silent },
    } as IConfigFile,
  }),
);

mkdirSync('etc', { recursive: true });
const compilerState = CompilerState.create(configs[0]!, { additionalEntryPoints: entries.map(({ types }) => types) });
const localBuild = process.argv.includes('--update');
for (const config of configs) {
  const { apiReportChanged } = Extractor.invoke(config, {
    compilerState,
    localBuild,
    messageCallback: (m) => (m.handled = true),
  });
  if (!apiReportChanged || localBuild) continue;
  console.error(
    `The API of ${config.mainEntryPointFilePath} has changed. If it is meant to, run: npm run api -- --update`,
  );
  process.exitCode = 1;
}
