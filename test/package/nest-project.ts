// A CommonJS project as `nest new` sets it up, less the HTTP server and the tools that neither test nor compile.

export const NEST_PACKAGES = [
  ...['@nestjs/common@11', '@nestjs/core@11', '@nestjs/testing@11', 'reflect-metadata@0.2', 'rxjs@7'],
  ...['jest@30', 'ts-jest@29', 'typescript@5', '@types/jest@30', '@types/node@24'],
];

const jest = {
  moduleFileExtensions: ['js', 'json', 'ts'],
  rootDir: 'src',
  testRegex: '.*\\.spec\\.ts$',
  transform: { '^.+\\.(t|j)s$': 'ts-jest' },
  testEnvironment: 'node',
};

const compilerOptions = {
  module: 'nodenext',
  target: 'ES2023',
  outDir: 'dist',
  isolatedModules: true,
  emitDecoratorMetadata: true,
  experimentalDecorators: true,
  strictNullChecks: true,
  skipLibCheck: true,
};

export const NEST_PROJECT = {
  'package.json': JSON.stringify({ private: true, jest }),
  'tsconfig.json': JSON.stringify({ compilerOptions }),
  'src/app.module.ts': `
    import { Inject, Injectable, Module } from '@nestjs/common';
    import { createClaude, type Claude } from 'rxclaude';

    @Injectable()
    export class AppService {
      constructor(@Inject('claude') private readonly claude: Claude) {}

      async greet(): Promise<string> {
        return (await this.claude.ask('Hello')).text;
      }
    }

    @Module({ providers: [AppService, { provide: 'claude', useFactory: () => createClaude() }] })
    export class AppModule {}`,
  'src/main.ts': `
    import { NestFactory } from '@nestjs/core';
    import { AppModule, AppService } from './app.module';

    void NestFactory.createApplicationContext(AppModule, { logger: false }).then(async (app) => {
      console.log(await app.get(AppService).greet());
    });`,
  'src/app.spec.ts': `
    import { Test } from '@nestjs/testing';
    import { ClaudeError, createClaude, type Claude } from 'rxclaude';
    import { build, fakeClaude } from 'rxclaude/testing';
    import { of, throwError } from 'rxjs';
    import { AppModule, AppService } from './app.module';

    async function serviceOn(claude: Claude) {
      const app = await Test.createTestingModule({ imports: [AppModule] }).overrideProvider('claude').useValue(claude).compile();
      return app.get(AppService);
    }

    it('answers', async () => {
      const service = await serviceOn(fakeClaude(() => of(build.text('Hi.'))));
      expect(await service.greet()).toBe('Hi.');
    });

    it('fails', async () => {
      const service = await serviceOn(fakeClaude(() => throwError(() => build.error('auth'))));
      await expect(service.greet()).rejects.toBeInstanceOf(ClaudeError);
    });

    it('loads what the library imports late', async () => {
      await expect(createClaude({ binary: '/no/such/claude' }).version()).rejects.toMatchObject({ code: 'binary_not_found' });
    });`,
};
