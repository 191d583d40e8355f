import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import * as esbuild from 'esbuild';
import * as rolldown from 'rolldown';
import { filesIn, readJson } from './files.js';

/** A plugin must not have its own copy of these: their classes and paths are those of the pj that runs it. */
const SDK = resolve('src/probes/index.ts');
const TAKEN_FROM_SDK = /\/src\/system\/(errors|http|lock|package-root)\.ts$/;

/** The bundler would emit these for every plugin. One that calls the helpers lists them in its package.json. */
const LOADED_BY_SHARED_HELPERS = ['isomorphic-git', '@photostructure/sqlite'];

const dependenciesOf = (folder) => Object.keys(readJson(`${folder}/package.json`).dependencies ?? {});

/** oclif is installed for its own plugins and its types, but as hundreds of small files it would be slow to load. */
const externalToCore = () => [...dependenciesOf('.').filter((name) => name !== '@oclif/core'), 'typescript', 'pnpapi'];

/** The CLI, with the core's commands. */
export function bundleCli() {
  return bundleProgram('src', 'dist', ['cli.ts', 'hooks/engine.ts'], {
    external: externalToCore(),
    plugins: [yamlWithoutSpread],
    // With this setting of its own, oclif loads no semver to check what npm has checked.
    transform: { define: { 'process.env.OCLIF_DISABLE_ENGINE_WARNING': '"true"' } },
  });
}

/** A plugin's bundle holds all that it imports, but for the SDK and the dependencies in its package.json. */
export function bundlePlugin(source, target, sdkNames) {
  return bundleProgram(source, `${target}/dist`, ['index.ts'], {
    external: [...dependenciesOf(source), ...LOADED_BY_SHARED_HELPERS],
    plugins: [sdkFromCore(sdkNames)],
  });
}

/** What other programs import: the SDK, its test harness, and what the build itself needs. */
export function bundleLibrary() {
  const entries = ['probes/index.ts', 'testing.ts', 'engine/built-in-plugins.ts', 'server/openapi.ts'];
  return bundle({
    input: byName('src', entries),
    external: externalToCore(),
    transform: { define: { __dirname: 'import.meta.dirname' } },
    output: { dir: 'dist/lib', format: 'esm' },
  });
}

/** One script and one style sheet for the browser, beside the page that loads them. Rolldown bundles no CSS. */
export async function bundleDashboard(source, target) {
  const { metafile } = await esbuild.build({
    entryPoints: [`${source}/main.tsx`, `${source}/main.css`],
    outdir: target,
    bundle: true,
    format: 'esm',
    target: 'es2023',
    minify: true,
    legalComments: 'none',
    metafile: true,
  });
  for (const name of ['index.html', 'icon.svg']) copyFileSync(`${source}/${name}`, `${target}/${name}`);
  writeFileSync(`${target}/BUNDLED-LICENSES.txt`, licencesOf(Object.keys(metafile.inputs)));
}

/**
 * Parsing is the largest part of a status, and each further file costs time too. So all that `startFiles` import is one
 * file, and each command and each `import()` is a file of its own. Node loads CommonJS faster than modules.
 */
function bundleProgram(source, dir, startFiles, options) {
  const commands = filesIn(`${source}/commands`, /\.ts$/).map((path) => relative(source, path));
  const startPaths = startFiles.map((file) => resolve(source, file));
  return bundle({
    input: byName(source, [...startFiles, ...commands]),
    preserveEntrySignatures: 'allow-extension',
    output: {
      dir,
      format: 'cjs',
      strict: true,
      exports: 'named',
      entryFileNames: '[name].cjs',
      chunkFileNames: '[name]-[hash].cjs',
      codeSplitting: { groups: [{ name: 'start', test: (path) => startPaths.includes(path) }] },
    },
    ...options,
  });
}

const byName = (source, files) =>
  Object.fromEntries(files.map((file) => [file.replace(/\.ts$/, ''), `${source}/${file}`]));

/**
 * Node 20 gives a shape of its own to each object that starts with a spread and adds keys. js-yaml makes its state so
 * for every file, and takes a third less time when it is compiled for engines that have no spread.
 */
const yamlWithoutSpread = {
  name: 'yaml-without-spread',
  transform: {
    filter: { id: /\/node_modules\/js-yaml\// },
    handler: (code) => esbuild.transform(code, { supported: { 'object-rest-spread': false }, sourcemap: true }),
  },
};

/** The other half of src/engine/built-in-plugins.ts. */
function sdkFromCore(sdkNames) {
  return {
    name: 'sdk-from-core',
    load(path) {
      if (path === SDK) return sdkModule(sdkNames);
      if (!TAKEN_FROM_SDK.test(path)) return null;
      const names = readFileSync(path, 'utf8').match(/(?<=^export (async function|function|class|const) )\w+/gm);
      return `export { ${names.join(', ')} } from 'pjangler';`;
    },
  };
}

/** Each name is a pure call of its own, so that a bundle keeps only those that it uses. */
function sdkModule(names) {
  const exports = names.map((name) => `export const ${name} = /* @__PURE__ */ Reflect.get(sdk, '${name}');`);
  return [`const sdk = globalThis[Symbol.for('pjangler.sdk')];`, ...exports].join('\n');
}

async function bundle({ external, output, ...options }) {
  const { output: files } = await rolldown.build({
    platform: 'node',
    tsconfig: 'tsconfig.json',
    // Such an import still puts off the library's evaluation.
    checks: { ineffectiveDynamicImport: false, pluginTimings: false },
    resolve: { mainFields: ['module', 'main'] },
    external: external.map((name) => new RegExp(`^${name}(/|$)`)),
    output: {
      minify: {
        compress: { target: 'node20' },
        // The names of functions and classes stay, so that a stack trace can be read without the source map.
        mangle: { keepNames: true },
        // One other character would make Node decode the whole file, and hold it at twice the size.
        codegen: { asciiOnly: true },
      },
      sourcemap: true,
      sourcemapExcludeSources: true,
      comments: false,
      ...output,
    },
    ...options,
  });
  writeFileSync(`${output.dir}/BUNDLED-LICENSES.txt`, licencesOf(files.flatMap((file) => file.moduleIds ?? [])));
}

function licencesOf(bundledFiles) {
  const folders = new Set(bundledFiles.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = readJson(`${folder}/package.json`);
    const file = readdirSync(folder).find((found) => /^licen[cs]e/i.test(found));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : ''}`;
  });
  return notices.join('\n\n');
}
