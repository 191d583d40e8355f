import { eventLog } from '../../src/hermes/event-log.ts';
import { hermesHost as hermesOf } from '../../src/hermes/index.ts';
import { LOG_EVENTS } from '../../src/hermes/log-events.ts';
import { parseModelError } from '../../src/hermes/model-error.ts';
import { ago, hermesHost } from '../plugins/hermes/support.ts';

const LOGS = {
  problems: 'errors',
  warnings: 'errors',
  calls: 'agent',
  tools: 'agent',
  chats: 'gateway',
  connections: 'gateway',
};
const rows = Object.entries(LOG_EVENTS).flatMap(([topic, ofTopic]) => ofTopic.map((row) => ({ topic, ...row })));
const line = (age, text) => `${ago(age).toLocaleString('sv-SE')},000 ${text}\n`;

function search(files, topic = 'problems') {
  const host = hermesHost();
  const home = host.profile('default');
  for (const [name, text] of Object.entries(files)) home.write(`logs/${name}`, text);
  const fleet = host.engine.fleet();
  return eventLog(fleet, hermesOf(fleet).defaultHome, topic);
}

test.each(rows)('the sample of $kind is found in a log, with LF or CRLF', ({ topic, kind, sample, pattern }) => {
  const text = line(9, 'INFO other: Grüße') + line(8, sample) + line(7, sample).replace('\n', '\r\n');
  const events = search({ [`${LOGS[topic]}.log`]: text }, topic).readBackTo(0);
  expect(events.map((event) => event.kind)).toEqual([kind, kind]);
  expect(pattern.source).toMatch(/^[ -~]+$/);
});

test('a search goes through rotated files as far back as it is asked to, and past a flood', () => {
  const flood = (age) => line(age, 'ERROR some.library: it failed again, as it always does').repeat(8000);
  const revoked = line(5000, rows[0].sample);
  const log = search({ 'errors.log': flood(10), 'errors.log.1': flood(1000), 'errors.log.2': revoked + flood(4000) });
  const hasRevoked = (events) => events.some(({ kind }) => kind === 'token-rejected');
  expect(hasRevoked(log.readBackTo(ago(500).getTime()))).toBe(false);
  expect(hasRevoked(log.readBackTo(0))).toBe(true);
  expect(log.events.length).toBeLessThan(1000);
});

test('a flood of one known error hides no other, and is still seen to go on', () => {
  const sampleOf = (kind) => rows.find((row) => row.kind === kind).sample;
  const flood = (age) => line(age, sampleOf('model-failed')).repeat(500);
  const others = line(20, 'ERROR some.library: it failed') + line(20, sampleOf('store-damaged'));
  const events = search({ 'errors.log': flood(30) + others + flood(10) }).readBackTo(0);
  expect(events.filter(({ kind }) => kind !== 'model-failed').map(({ kind }) => kind)).toEqual([
    'store-damaged',
    'other-error',
  ]);
  expect(events.length).toBeLessThan(110);
  expect(events.at(-1).time).toBeLessThan(ago(25).getTime());
});

test.each([
  [
    'a job',
    '[chat] agent.loop: Non-retryable client error: HTTP 401',
    (run) => `[cron_a1_20260101_${100000 + run}] agent.loop: Non-retryable client error: HTTP 401`,
  ],
  [
    'another status',
    '[chat] agent.loop: Non-retryable client error: HTTP 401',
    () => '[chat] agent.loop: Non-retryable client error: HTTP 404',
  ],
  ['another platform', 'telegram.ext: Invalid token', () => 'slack_bolt: invalid_auth'],
])('a flood about %s hides no event of its kind, however far back that is', (_, single, flooding) => {
  const flood = Array.from({ length: 9000 }, (_, run) => line(10, `ERROR ${flooding(run)}`)).join('');
  const events = search({ 'errors.log': line(20, `ERROR ${single}`) + flood }).readBackTo(0);
  expect(events.at(-1).time).toBeLessThan(ago(15).getTime());
  expect(events.length).toBeLessThan(120);
});

test('each flood is dated from its first line, whatever comes before that', () => {
  const turn = (age) =>
    line(age, 'ERROR a: Streaming failed before delivery') + line(age, 'ERROR a: Non-retryable client error: 401');
  const log = search({ 'errors.log': turn(900) + turn(10).repeat(400) });
  expect(log.readBackTo(0).findLast(({ kind }) => kind === 'model-failed').time).toBeLessThan(ago(800).getTime());
});

test('lines that differ only in their ids are one flood', () => {
  const lines = Array.from({ length: 2000 }, (_, id) =>
    line(10, `ERROR [1_a${id}f0] a: Non-retryable client error: 429, request 7c${id}e`),
  );
  expect(search({ 'errors.log': lines.join('') }).readBackTo(0).length).toBeLessThan(110);
});

test('a flood whose lines all differ is passed over too', () => {
  const lines = Array.from({ length: 20_000 }, (_, id) =>
    line(10, `ERROR a: Non-retryable client error: ${[...`${id}`].join('.')}`),
  );
  expect(search({ 'errors.log': lines.join('') }).readBackTo(0).length).toBeLessThan(5100);
});

test('an entry that a line only quotes is no event, and hides none', () => {
  const quoting = line(
    9,
    `WARNING tools.terminal: it printed ${line(9, "WARNING a: Failed to load plugin 'x")}`.trim(),
  );
  const events = search({
    'errors.log': `\ufeff${line(10, rows[0].sample)}${quoting}${line(8, "ERROR a: it's over")}`,
  }).readBackTo(0);
  expect(events.map(({ kind }) => kind)).toEqual(['other-error', 'token-rejected']);
});

test('no line is lost or found twice where two pieces of a file meet', () => {
  const calls = Array.from({ length: 9000 }, (_, index) => line(5, `INFO [chat] loop: API call #1: model=m${index}`));
  const models = search({ 'agent.log': calls.join('') }, 'calls').readBackTo(0);
  expect(models.map(({ model }) => model).reverse()).toEqual(calls.map((_, index) => `m${index}`));
});

test.each([
  ['HTTP 401: Wrong key.', 'key-refused'],
  ["Error code: 402 - {'error': {'message': 'Insufficient credits'}}", 'no-credit'],
  ['HTTP 400: Your credit balance is too low', 'no-credit'],
  ['HTTP 429: You exceeded your current quota, please check your plan and billing details.', 'rate-limited'],
  ['HTTP 404: The model `x` does not exist', 'model-not-found'],
  ['HTTP 400: The image is too large', 'request-refused'],
  ['Connection error.', 'provider-down'],
])('%s is %s', (words, kind) => expect(parseModelError(words).kind).toBe(kind));
