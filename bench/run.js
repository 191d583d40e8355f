// Usage: [OTHER_CHECKOUTS=FOLDER:…] npm run bench [-- SIZE...]
import { spawnSync } from 'node:child_process';
import { cpus } from 'node:os';
import { obstacle, UserManager } from '../test/support/private-manager.js';
import { driftEveryAgent, layFleet } from './fleet.js';
import { here, inTurns, measure, memory, ratio, ratios, seconds } from './timing.js';

const FLOOR = [here('floor.js')];
const STATUS = [here('../bin/run.js'), 'fleet', 'status'];
const APPLY = [here('../bin/run.js'), 'fleet', 'reconcile', '--apply'];
const OTHER_CHECKOUTS = process.env.OTHER_CHECKOUTS?.split(':') ?? [];
const MANAGED_SIZE = 100;

/** The shorter a run, the more a busy moment moves its time. */
function turnsFor(size) {
  if (size <= 100) return 51;
  return size <= 1000 ? 21 : 3;
}

function demandHealthy({ env }, size) {
  const { stdout } = spawnSync(process.execPath, [...STATUS, '--json'], { env, encoding: 'utf8', maxBuffer: 2 ** 30 });
  if (JSON.parse(stdout).summary.healthy !== size)
    throw new Error(`the fleet is not healthy:\n${stdout.slice(0, 2000)}`);
}

function sizeRow(size) {
  const box = layFleet(size);
  try {
    demandHealthy(box, size);
    const [floor, status, ...others] = inTurns(
      turnsFor(size),
      () => measure(FLOOR, box.env),
      () => measure(STATUS, box.env),
      ...OTHER_CHECKOUTS.map((folder) => () => measure([`${folder}/bin/run.js`, 'fleet', 'status'], box.env)),
    );
    const [apply] = inTurns(3, () => (driftEveryAgent(box), measure(APPLY, box.env)));
    const cells = [
      size.toLocaleString('en'),
      seconds(floor),
      seconds(status),
      ratio(status, floor),
      ratios(status, others),
      memory(status),
      seconds(apply),
      memory(apply),
    ];
    return `| ${cells.join(' | ')} |`;
  } finally {
    box.dispose();
  }
}

async function managerLine() {
  if (obstacle) return `No figure with a manager: ${obstacle}.`;
  const box = layFleet(MANAGED_SIZE);
  const filesOnly = { ...box.env };
  const manager = await UserManager.start(box);
  try {
    const [off, on] = inTurns(
      turnsFor(MANAGED_SIZE),
      () => measure(STATUS, filesOnly),
      () => measure(STATUS, box.env),
    );
    return `Status of ${MANAGED_SIZE} running agents: ${seconds(on)} with a real manager and ${seconds(off)} without, ${ratio(on, off)}.`;
  } finally {
    await manager.stop();
    box.dispose();
  }
}

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [5, 100, 1000, 10_000];
if (!sizes.every((size) => Number.isInteger(size) && size > 0)) throw new Error('each size must be a number of agents');
console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model}\n`);
console.log(
  '| Agents | Floor | Status | Status ÷ floor | ÷ other checkouts | Status memory | Apply | Apply memory |\n|--:|--:|--:|--:|--:|--:|--:|--:|',
);
for (const size of sizes) console.log(sizeRow(size));
if (sizes.includes(MANAGED_SIZE)) console.log(`\n${await managerLine()}`);
