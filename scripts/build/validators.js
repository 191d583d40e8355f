import { createHash } from 'node:crypto';
import { basename, resolve } from 'node:path';
import Ajv from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { build } from 'esbuild';
import { filesIn, readJson } from './files.js';

const CORE_SCHEMAS = /^(?!fleet-contract|change)[^/]+\.schema\.json$/;
const SECTIONS_AND_STATES = /^plugins\/[^/]+\/schemas\/contract\.schema\.json$|schemas\/state\/.+\.schema\.json$/;

const hashOf = (schema) => createHash('sha256').update(JSON.stringify(schema)).digest('hex');

/** Compiling the schemas at each start would cost more than reading a hundred agents. src/fleet/schema.ts loads these. */
export async function compileValidators() {
  const byName = [...filesIn('schemas', CORE_SCHEMAS), 'src/fleet/schemas/contract.schema.json'];
  await Promise.all([
    ...byName.map((path) => compile(readJson(path), basename(path, '.schema.json'))),
    ...filesIn('src', SECTIONS_AND_STATES).map((path) => compile(readJson(path), hashOf(readJson(path)))),
  ]);
}

function compile(schema, name) {
  const ajv = new Ajv({
    allErrors: true,
    verbose: true,
    allowUnionTypes: true,
    inlineRefs: false,
    code: { source: true },
  });
  ajv.addSchema(readJson('schemas/change.schema.json'), 'change.schema.json');
  return build({
    stdin: { contents: standaloneCode(ajv, ajv.compile(schema)), resolveDir: resolve('.') },
    outfile: `dist/validators/${name}.cjs`,
    format: 'cjs',
    bundle: true,
    minify: true,
  });
}
