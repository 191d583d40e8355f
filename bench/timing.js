import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** One whole process, which must end as expected: a fast failure is no result. */
export function measure(args, env, expectedStatus = 0) {
  const started = performance.now();
  const options = {
    env,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
    timeout: 1_800_000,
  };
  const { status, output } = spawnSync(process.execPath, ['--require', here('peak-memory.cjs'), ...args], options);
  if (status !== expectedStatus)
    throw new Error(`${args.join(' ')} exited with ${status}:\n${`${output[2]}${output[1]}`.slice(0, 2000)}`);
  return { seconds: (performance.now() - started) / 1000, mebibytes: Number(output[3]) / 1024 };
}

/** The median of each contender. They take turns, so that a busy moment slows all alike. */
export function inTurns(turns, ...contenders) {
  const rounds = Array.from({ length: turns }, () => contenders.map((contender) => contender()));
  const median = (index, key) => rounds.map((round) => round[index][key]).sort((a, b) => a - b)[turns >> 1];
  return contenders.map((_, index) => ({ seconds: median(index, 'seconds'), mebibytes: median(index, 'mebibytes') }));
}

export const seconds = (result) => `${result.seconds.toFixed(2)} s`;
export const memory = (result) => `${Math.round(result.mebibytes)} MiB`;
export const ratio = (result, base) => `${(result.seconds / base.seconds).toFixed(2)}×`;
export const ratios = (result, bases) => bases.map((base) => ratio(result, base)).join(', ');
