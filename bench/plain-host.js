// Usage: npm run build && node bench/plain-host.js [OTHER_CHECKOUT...]
// Times status and a look of the watch on four plain profiles, beside the status of other built checkouts.
import { createHash } from 'node:crypto';
import { linkSync } from 'node:fs';
import { join } from 'node:path';
import { Sandbox } from 'pjangler/testing';
import { layHermesFiles } from './hermes-files.js';
import { here, inTurns, measure, ratio, ratios, seconds } from './timing.js';

const TURNS = Number(process.env.TURNS ?? 31);
const HOMES = ['.hermes', ...['coder', 'research', 'family'].map((name) => `.hermes/profiles/${name}`)];
const PJ = here('../bin/run.js');
const OTHER_PJS = process.argv.slice(2).map((folder) => join(folder, 'bin/run.js'));

const DAY_MS = 86_400_000;

function entry(text, time = Date.now()) {
  const stamp = new Date(time).toISOString().replace('T', ' ').replace('.', ',').slice(0, 23);
  return `${stamp} ${text}\n`;
}

function filled(bytes, text, time) {
  const line = entry(text, time);
  return line.repeat(bytes / line.length);
}

const HARMLESS = 'WARNING tools.registry: a tool is not set up, and is left out of this turn';
const REFUSED =
  'ERROR [chat] agent.conversation_loop: Non-retryable client error: HTTP 401: Incorrect API key provided.';

/** Failures of many chats and tools, each with ids of its own, and some with a traceback. */
function variedErrors(bytes) {
  const id = (number) => createHash('sha1').update(`${number}`).digest('hex').slice(0, 8);
  const session = (number) => `20260105_090000_${id(number % 40)}`;
  const traceback = `\nTraceback (most recent call last):${'\n  File "/opt/hermes/run.py", line 12, in run\n    await step()'.repeat(8)}`;
  const texts = (number) => [
    `ERROR [${session(number)}] agent.conversation_loop: API call failed after 3 retries. HTTP 429: Slow down, request ${id(number)}.`,
    `WARNING [${session(number)}] agent.tool_executor: Tool terminal returned error: no such file ${id(number)}`,
    `ERROR tools.browser: the page ${id(number)} did not load${traceback}`,
  ];
  let log = '';
  for (let number = 1; log.length < bytes; number++)
    log += texts(number)
      .map((text) => entry(text))
      .join('');
  return log;
}

/** The files in each home's logs/. Hermes rotates errors.log at 2 MiB, and keeps two older ones. */
const LOGS = {
  'Small logs': () => ({ 'errors.log': filled(20_000, HARMLESS) }),
  'A log of 50 MB, from before the gateway started': () => ({
    'errors.log': filled(50_000_000, HARMLESS, Date.now() - DAY_MS),
  }),
  'A log of 50 MB, all of it just written': () => ({ 'errors.log': filled(50_000_000, HARMLESS) }),
  'Rotated logs that are full of one error': () => rotated((bytes) => filled(bytes, REFUSED)),
  'Rotated logs that are full of varied errors': () => rotated(variedErrors),
};

function rotated(makeLog) {
  return Object.fromEntries(['errors.log', 'errors.log.1', 'errors.log.2'].map((name) => [name, makeLog(2 * 2 ** 20)]));
}

function layPlainHost(makeLogs) {
  const box = new Sandbox();
  for (const path of [box.registryPath, box.contractPath, '.hermes/fleet.env']) box.remove(path);
  delete box.env.PJ_CONTRACT;
  for (const home of HOMES) {
    box.write(`${home}/.gitignore`, '');
    box.write(`${home}/memories/MEMORY.md`, 'The operator likes short answers.\n');
    box.write(`${home}/logs/gateway.log`, '');
    layHermesFiles(box, box.path(home));
  }
  // The logs come last, because a job that has run since an error shows that it is over.
  for (const [name, text] of Object.entries(makeLogs())) {
    box.write(`logs/${name}`, text);
    for (const home of HOMES) linkSync(box.path('logs', name), box.path(home, 'logs', name));
  }
  return box;
}

console.log(
  '| Four plain profiles | Status | ÷ other checkouts | A look of the watch | ÷ status |\n|---|--:|--:|--:|--:|',
);
for (const [title, makeLogs] of Object.entries(LOGS)) {
  const box = layPlainHost(makeLogs);
  const statusExit = title.includes('error') ? 1 : 0;
  try {
    const [status, look, ...others] = inTurns(
      TURNS,
      () => measure([PJ, 'fleet', 'status'], box.env, statusExit),
      () => measure([PJ, 'alerts', 'check', '--apply'], box.env),
      ...OTHER_PJS.map((other) => () => measure([other, 'fleet', 'status'], box.env, statusExit)),
    );
    const cells = [title, seconds(status), ratios(status, others), seconds(look), ratio(look, status)];
    console.log(`| ${cells.join(' | ')} |`);
  } finally {
    box.dispose();
  }
}
