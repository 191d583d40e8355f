import { readFileSync, rmSync, utimesSync } from 'node:fs';
import fc from 'fast-check';
import { EventLog } from '../../../src/plugins/sentinel/events.ts';
import { judge } from '../../../src/plugins/sentinel/review/verdict.ts';
import { ARTIFACTS, EVIDENCE, REPORT, shop as shopInGit, STRUCTURED_REPORT } from './support/project.ts';

/** Outside a git repository, where any commit may be named. */
function shop(options?) {
  const project = shopInGit(options);
  rmSync(`${project.root}/.git`, { recursive: true, force: true });
  return project;
}
const shared = shop();

async function verdictOn({ evidence = EVIDENCE, report = REPORT }, { write, writeEvidence, project } = shared) {
  writeEvidence('SHOP-1', evidence);
  write('review.md', report);
  return (await judge(project(), 'SHOP-1', 'review.md')).verdict;
}

/** Replaces a line's text, in whichever document has it. */
function changed(from, to) {
  if (!(EVIDENCE + REPORT).includes(from)) throw new Error(`neither document holds ${from}`);
  return { evidence: EVIDENCE.replace(from, to), report: REPORT.replace(from, to) };
}

const DECISION = '- Decision: accept';
const FINDINGS = 'Critical/high findings: none';
const BASELINE = 'Refunds match the charge.';
const SELF = 'also did the work';

test('an honest report is accepted', async () => {
  expect(await verdictOn({})).toEqual({
    issue: 'SHOP-1',
    decision: 'accepted',
    drift: 'none',
    close_gate: 'pass',
    reviewer_agent: 'critic-1',
    evidence_file: `${ARTIFACTS}/issue-evidence/SHOP-1.md`,
    commit: null,
    report_file: 'review.md',
    report_digest: expect.stringMatching(/^[\da-f]{64}$/),
    grace_hours: 0,
    hold_reasons: [],
  });
});

test('however it is bulleted, emphasised, cased and saved', async () => {
  const style = fc.record({
    bullet: fc.constantFrom(
      '',
      '- ',
      '* ',
      '+ ',
      '1. ',
      '2) ',
      '• ',
      '– ',
      '-',
      '- [x] ',
      '  - ',
      '- - ',
      '-\t',
      'a) ',
    ),
    shape: fc.constantFrom(
      '$1: $2',
      '**$1:** $2',
      '**$1**: $2',
      '**$1: $2**',
      '$1: **$2**',
      '_$1:_ `$2`.',
      '$1 :  $2  ',
      '**$1: **$2',
      '<b>$1:</b> $2',
      '$1:\n$2',
      '$1: ✅ $2',
      '$1: "$2"',
    ),
    casing: fc.constantFrom('toString', 'toUpperCase', 'toLowerCase'),
    lineEnd: fc.constantFrom('\n', '\r\n'),
    start: fc.constantFrom('', '\ufeff'),
  });
  const check = async ({ bullet, shape, casing, lineEnd, start }) => {
    const restyle = (text) => {
      const styled = text.replace(/^- (.+): (.+)$/gm, bullet + shape);
      return start + styled[casing]().replaceAll('\n', lineEnd);
    };
    expect((await verdictOn({ evidence: restyle(EVIDENCE), report: restyle(REPORT) })).hold_reasons).toEqual([]);
  };
  await fc.assert(fc.asyncProperty(style, check), { seed: 8, numRuns: 150 });
});

test.each([
  'builder-1',
  'BUILDER-1',
  'Builder 1',
  '@builder_1.',
  '`builder-1`',
  'build\u200ber-1',
  'ｂuilder-1',
  'buildér-1',
  'builder&#45;1',
  '[builder-1](https://example.com)',
  'builder-1 (as a reviewer)',
  'a critic (builder-1)',
  'critic-1 and builder-1',
  'builder-1 in a fresh context',
  "builder-1's subagent",
  'builder-1/review',
  'agent builder-1',
  'self',
  'self (second pass)',
  'the implementer',
  'I reviewed it myself',
  'same as the worker',
])('holds a review by %s as a self-review', async (name) => {
  expect((await verdictOn(changed('critic-1', name))).hold_reasons).toContainEqual(expect.stringContaining(SELF));
});

describe('after a rollback', () => {
  const ROLLED_BACK = [expect.stringContaining('reviews work that was rolled back')];
  async function rolledBack(report, recorded = (verdict) => verdict) {
    const project = shop();
    const log = new EventLog(project.project());
    log.append('autonomous_review.decided', recorded(await verdictOn({ report }, project)));
    log.append('review_rollback.recorded', { issue: 'shop-1' });
    return project;
  }

  test('the same report is held, however it is saved, and a new one is accepted', async () => {
    const project = await rolledBack(REPORT);
    expect((await verdictOn({ report: `${REPORT.replaceAll('- ', '* ')}\n\n` }, project)).hold_reasons).toEqual(
      ROLLED_BACK,
    );
    expect((await verdictOn({ report: `${REPORT}\nThe yen bug is fixed.\n` }, project)).hold_reasons).toEqual([]);
  });

  test('a new report on the same commit is held', async () => {
    const project = await rolledBack(STRUCTURED_REPORT);
    const reasonsFor = async (commit) =>
      await verdictOn({ report: STRUCTURED_REPORT.replace('1234567', commit) }, project);
    expect((await reasonsFor('1234567abc')).hold_reasons).toEqual(ROLLED_BACK);
    expect((await reasonsFor('abcdef0')).hold_reasons).toEqual([]);
  });

  test("that the first release recorded, the file's time decides", async () => {
    const { root, project } = await rolledBack(REPORT, ({ issue, decision }) => ({ issue, decision }));
    const reasonsAt = async (seconds) => {
      utimesSync(`${root}/review.md`, seconds, seconds);
      return (await judge(project(), 'SHOP-1', 'review.md')).verdict.hold_reasons;
    };
    expect(await reasonsAt(Date.now() / 1000 - 60)).toEqual(ROLLED_BACK);
    expect(await reasonsAt(Date.now() / 1000 + 60)).toEqual([]);
  });
});

describe("the operator's settings", () => {
  test.each(['reconcile', 'scrum_master'])('hold under %s.auto_review: false', async (block) => {
    const project = shop({ role: `${block}:\n  auto_review: false\n` });
    project.box.addAgent('shop', { role: 'dev' });
    expect((await verdictOn({}, project)).hold_reasons).toEqual(['auto_review is false in role.yaml']);
  });

  test('in .project.json count too, and the strictest wins', async () => {
    const project = shop({ role: 'reconcile:\n  auto_review: true\n  grace_hours: 1\n' });
    project.write('.project.json', '{"automation": {"reconcile": {"auto_review": false, "grace_hours": 3}}}');
    expect((await verdictOn({}, project)).hold_reasons).toEqual([
      'auto_review is false in .project.json',
      expect.stringContaining('grace period of 3 h'),
    ]);
  });

  test('hold under RECONCILE_AUTO_REVIEW=off', async () => {
    const project = shop();
    project.box.env.RECONCILE_AUTO_REVIEW = 'off';
    expect((await verdictOn({}, project)).hold_reasons).toEqual(['RECONCILE_AUTO_REVIEW is off']);
  });

  test('take the grace period from RECONCILE_GRACE_HOURS first', async () => {
    const project = shop({ role: 'reconcile:\n  grace_hours: 1\n' });
    project.box.env.RECONCILE_GRACE_HOURS = '5';
    expect(await verdictOn({}, project)).toMatchObject({ decision: 'held', grace_hours: 5 });
  });

  test('hold until the grace period has run out', async () => {
    const project = shop({ role: 'reconcile:\n  grace_hours: 2\n' });
    const held = await verdictOn({}, project);
    expect(held).toMatchObject({ grace_hours: 2, hold_reasons: [expect.stringContaining('grace period of 2 h')] });
    const longAgo = Date.now() / 1000 - 2.1 * 3600;
    utimesSync(`${project.root}/${held.evidence_file}`, longAgo, longAgo);
    expect((await judge(project.project(`${project.root}/agents`), 'SHOP-1', '../review.md')).verdict.decision).toBe(
      'accepted',
    );
  });

  test('are not passed over when role.yaml is broken', async () => {
    await expect(verdictOn({}, shop({ role: 'reconcile:\n  auto_review: nope\n' }))).rejects.toThrow(
      /role\.yaml:\d+: reconcile\.auto_review/,
    );
  });
});

const decisionOn = async (documents) => (await verdictOn(documents)).decision;
const expectAccepted = async (documents) => expect((await verdictOn(documents)).hold_reasons).toEqual([]);

describe('an answer', () => {
  test.each([
    ['Decision: accept', 'Decision: close'],
    ['Decision: accept', 'Decision: accept              # accept | hold (legacy `close` tolerated)'],
    ['assessment: none', 'assessment: none        # none | minor | significant'],
    ['assessment: none', 'assessment: minor — a helper was renamed'],
    ['assessment: none', 'assessment: minor (only a rename, no new feature)'],
    ['implementer: yes', 'implementer: yes (separate session, I did not write the code)'],
    ['findings: none', 'findings: none (two nits below)'],
    ['findings: none', 'findings: None found.'],
    ['findings: none', 'findings: No critical or high findings.'],
    ['findings: none', 'findings: 0'],
    [FINDINGS, 'Critical/high findings:\n  - None'],
    ['Critical/high', 'Critical / High'],
    [DECISION, '**Accept.** All three criteria are met.'],
    [DECISION, '| Decision | accept |\n|-|-|'],
    [DECISION, `${DECISION}, with two minor nits`],
    [DECISION, `${DECISION} — the work is complete and in scope`],
    [DECISION, `${DECISION}\n\n\`\`\`\nDecision: hold\n\`\`\``],
    ['## Decision', '## 5. **Decision**'],
    ['## Issue', '## Issue SHOP-1'],
    ['None.', '### Later\n\nMore currencies.'],
    ['assessment: none', 'assessment: minor\n- Internal refactor of the parser, plus extra tests.'],
    [BASELINE, '- AC1: a refund is never paid twice\n- AC2: when the card is missing, the form shows an error'],
    [BASELINE, '- Milestone: Refunds\n- [x] The link expires after 7 days\n- [x] An error appears when it has'],
    ['critic-1', 'builder-12'],
    ['critic-1', 'critic-1 (started by shop-pm, not builder-1)'],
    ['# Review\n', '# Review of SHOP-1, which follows SHOP-2\n'],
  ])('is accepted with %j as %j', (from, to) => expectAccepted(changed(from, to)));

  test.each([
    [DECISION, '- Decision: hold', 'decision is "hold"'],
    ['assessment: none', 'assessment: significant (AC2 was dropped)', 'drift is "significant'],
    ['findings: none', 'findings: 1 high, an injection', 'findings is "1 high'],
    ['implementer: yes', 'implementer: no', 'independent is "no"'],
    ['# Review\n', '# Review of SHOP-12\n', 'is about SHOP-12'],
    ['# Review\n', '# Review\n\n**Ticket:** DEPOT-1\n', 'is about DEPOT-1'],
    ['critic-1', 'shop-pm', 'delegated the work'],
    ['critic-1', 'Hermes (Shop PM)', 'delegated the work'],
    ['builder-1', 'builder-1\n- Orchestrated by: critic-1', 'delegated the work'],
    ['builder-1', 'builder-1\n- Implemented by: critic-1', SELF],
    ['builder-1', 'critic-1 on fix/refunds', SELF],
    ['- Worker: builder-1', 'Refunds.', '"Worker:" with a name'],
    ['None.', '', 'nothing under "## Known Gaps"'],
    ['updated: yes', 'updated: no', '"Ledger updated: yes"'],
    ['recommendation: ready', 'recommendation: not ready', '"Close recommendation: ready"'],
    ['Refunds match the charge, depending on the currency.', '- [x] Euros\n- [ ] Yen', 'is not finished'],
  ])('is held with %j as %j', async (from, to, reason) => {
    const { decision, hold_reasons } = await verdictOn(changed(from, to));
    expect([decision, hold_reasons]).toEqual(['held', [expect.stringContaining(reason)]]);
  });

  test.each([
    ...['', ' <name>', ' N/A', ' {{ reviewer }}'].map((name) => [' critic-1', name]),
    ['Refunds match the charge.', ''],
    ...[
      '| AC | What | Status |\n|-|-|-|\n| 1 | Euros | Met |\n| 2 | Yen | Not yet |',
      '- AC1, euros: done\n- AC2, yen: with the other team',
      '1. Euros (met)\n2. Yen (open)',
      '- AC3, the audit log, was left out.',
      '- AC1: euros\n- AC2: yen (TODO)',
      '- AC1: euros\n- AC2: yen (this one is missing from the build)',
      '- AC1: euros\n- AC2: yen — not delivered',
      'The worker finished 2 of 3 criteria.',
      'It is finished apart from the audit log, which the worker has left for a follow-up.',
      "I am taking the worker's word that failover works.",
    ].map((text) => [BASELINE, text]),
    ...[' — add a down migration', ' (contingent on green CI)', ', with one required change: check the amount'].map(
      (rest) => [DECISION, DECISION + rest],
    ),
    ['assessment: none', 'assessment: minor to significant'],
    ['findings: none', 'findings: no critical findings, one high'],
    ['assessment: none', 'assessment: minor — yen were descoped'],
    ['assessment: none', 'assessment: minor\n\nThe worker refactored the router and added a public export endpoint.'],
    [
      'assessment: none',
      'assessment: minor\n\nStorage was switched to SQLite, against ADR-4, as an internal refactor.',
    ],
    ['assessment: none', 'assessment: minor (AC3 goes to SHOP-50)'],
    [FINDINGS, `${FINDINGS}. AC2 remains open.`],
    ['implementer: yes', 'implementer: yes, mostly'],
    ['implementer: yes', 'implementer: yes, though I paired on it'],
    ...[' fixed, 3 open', ', 3 open', '*', '\n  fixed so far', ', except the injection'].map((rest) => [
      FINDINGS,
      FINDINGS + rest,
    ]),
    ['findings: none', 'findings: 1 high in the first round, fixed since'],
    [DECISION, `- Decision: hold\n\n## Round 2\n\n${DECISION}`],
    ...[
      ' | hold',
      '?',
      ' once the migration is in',
      ' (conditional)',
      ' with conditions',
      ' (with changes)',
      ', pending migration',
      '\n  - Only if the migration is fixed',
    ].map((rest) => [DECISION, DECISION + rest]),
    ...['> Decision: hold', '<!-- Decision: hold -->', '### Final decision: hold', 'Decision - reject'].map((text) => [
      DECISION,
      `${DECISION}\n\n${text}`,
    ]),
    ...[
      '```\nDecision: accept\n```',
      '> Decision: accept',
      '<!--\nDecision: accept\n-->',
      '- [ ] Decision: accept',
      '- ~~Decision: accept~~',
      '- <del>Decision: accept</del>',
    ].map((text) => [DECISION, text]),
  ])('is unclear with %j as %j', async (from, to) => expect(await decisionOn(changed(from, to))).toBe('unclear'));
});

describe.each([
  ['under the findings', (text) => REPORT.replace(FINDINGS, `${FINDINGS}\n\n${text}`)],
  ['beside a block', (text) => `${STRUCTURED_REPORT}\n${text}\n`],
])('prose %s', (_, withText) => {
  test.each([
    'AC3 is not met.',
    '- AC2: PASS with caveats',
    'Add a changelog entry and it is ready.',
    '- Low: mend this, and then it can close.',
    '| AC2 | Pass | euros work, yen come out as zero |',
    'Yen come out a hundred times too large.',
    'Round 1 had a high finding, an injection. It is partly fixed.',
    'Round 1 had a high finding, an injection. It has not been fixed.',
    'The finding of round 1 is fixed. AC3 is not met.',
    'In round 1, AC2 was not met. AC1 is now done, and AC2 is still missing.',
    'AC1 works as specified, and AC2 is not met.',
    'AC2 does not work as specified.',
    'Approved only if the export filters by date, as the ticket requires.',
    'No high findings, however AC2 is not met.',
    'There is no error handling and AC3 is not met.',
    'No concerns as long as the migration is committed.',
    'AC2 met? No',
    '```\n3 failed, 40 passed\n```\n\nLint:\n\n```\nok\n```',
    'There is no fix for the high finding.',
    'No progress on the critical issue.',
    'Fine by me provided the worker adds the index.',
    'In round 1, AC2 was not met. The README is now updated.',
    'Round 1 had a high finding. A typo is fixed.',
    'The worker dropped AC3 as too much work.',
    'The nightly job goes well beyond a list.',
    'Does the export respect the range (AC2)? No, it returns every order.',
    '| AC2 | Not met |\n|-|-|\n| AC1 | Met |',
    '- AC2: FAILED because the export ignores the range',
    'The export does not filter by date as required.',
    'The second criterion is violated.',
    'Conditions for approval:\n\n- A migration',
    'I approve only if the following are done:\n\n- A migration',
    '### AC2 fails',
    'AC2: FAIL - the export ignores the range',
    '- AC2: incomplete',
    '| AC2 | Unsatisfied |',
    '- AC1: met\n- AC2: met\n- AC3: met\n- AC4: the date filter is missing',
    'AC2 fails and AC1 is met.',
    'I looked for the revoke endpoint and it is not implemented.',
    'The earlier fix was reverted, so AC2 is no longer met.',
    'In the first round I raised two points. AC2 is not met. The typo is now fixed.',
    '```\nAC2: NOT MET\n```',
    'Do not accept this without the migration.',
    'My approval requires a migration for the new column.',
    '### Issues\n\n| # | Severity | Finding |\n|-|-|-|\n| 1 | High | Refunds can be repeated |',
    '## Issues found\n\n- High: refunds can be repeated',
    '## Reviewer notes\n\nPlease add the index.',
    'The renewal job never looks at the status.',
    'The third criterion, the export, is only partly there.',
    'AC1 and AC2 are met. AC3 does nothing for yen, and returns no total.',
    'AC1 passes; the export that the ticket asks for is missing.',
    'Two of the three criteria are met.',
    'All criteria are met except the last.',
    'I could not test criterion 2.',
    'AC1 is met. For AC2, the job exits with a stack trace.',
    'AC2 is met for local files only.',
    'The second criterion was pushed to a follow-up ticket.',
    'I approve, with the expectation that the migration gets a rollback script.',
    '3. CSV export: missing',
    '| 3 | CSV export | No |',
    '- [ ] Yen',
    'The export has not been implemented.',
    'Approved, provided that the migration is made reversible.',
    'This is fine to merge once CI is green.',
    'Please add the index before this ships.',
    'HIGH: the injection is said to be fixed, but it reproduces.',
    '- [P0] Refunds can be repeated',
    '1. **[P1]** Refunds can be repeated',
    '- P1: refunds can be repeated',
    '- Refunds can be repeated (HIGH)',
    '- ⚠️ **CRITICAL** refunds can be repeated',
    '- **P1** Refunds can be repeated',
    '- **Blocking:** refunds can be repeated',
    '- Refunds can be repeated (High, fix before merge)',
    '| Test coverage | High | Refunds have no test |',
    '- No check of the amount (High severity)',
    '- **High** — refunds can be repeated',
    '- 🔴 Critical: no check of the amount',
    '- Refunds can be repeated (security, high)',
    '### 1. Refunds can be repeated (High)\n\nThe key is not stored.',
    '### Critical\n\n- Refunds can be repeated',
    '### High-severity findings (1)\n\n#### Refunds can be repeated',
    '## Critical issues\n\nRefunds can be repeated.',
    '**Critical**\n\n- Refunds can be repeated',
    '| # | Severity | Finding |\n|-|-|-|\n| 1 | High | Refunds can be repeated |',
    '| Finding | Severity |\n|-|-|\n| Refunds can be repeated | **Critical** |',
    '| Severity | Count |\n|-|-|\n| Critical | 0 |\n| High | 2 |\n| Low | 0 |',
    'Critical: 0, High: 2, Low: 0',
    '- Refunds can be repeated\n  - Severity: High\n  - File: refund.js',
  ])('%j is unclear', async (text) => expect(await decisionOn({ report: withText(text) })).toBe('unclear'));

  test.each([
    'All three criteria are met, and none is unmet.',
    '- AC2 met: a refund is not paid twice.',
    '| AC1 | Missing ids return 404 | ✅ |',
    '- Low: the empty cart is not covered by a test. It could be added later.',
    '### Critical\n\nNone.\n\n### High\n\n- None found\n\n### Low\n\n- A typo',
    '- Critical: N/A\n- HIGH severity findings: none\n- Non-blocking: a typo',
    'No acceptance criterion is unmet. The diff does what the ticket asks. No new dependencies.',
    'Summary: 0 critical, 0 high, 1 low.',
    '| Severity | Count |\n|-|-|\n| Critical | 0 |\n| High | 0 |\n| Low | 2 |',
    "- Medium: the export is slow. Outside this ticket's criteria.",
    'The new test fails without the fix and passes with it.',
    'Tried 0, -1 and 9999 as quantities. Each is clamped or rejected as the ACs specify.',
    'Paid just before and just after expiry. Stock never went negative.',
    '| Attempt | Expected | Observed |\n|-|-|-|\n| Missing signature | 401 | 401 |',
    'Round 1 had a high finding, an injection. It is fixed, and I checked that.',
    'In round 1, AC2 was not met. The worker has since added the lock.',
    'A race here would have been a high finding. Both steps run in one transaction.',
    'Sharing is not implemented, and rightly so.',
    '- Any criterion unmet? No.',
    'On the old code:\n\n```\n2 failed\n```\n\nWith the fix:\n\n```\n17 passed\n```',
    'At a high level, the critical path is tested.',
    'I found no critical or high findings.',
    'I did not find any critical or high issues.',
    '```\n[HIGH] a line of the linter\n```',
  ])('%j is no doubt', (text) => expectAccepted({ report: withText(text) }));
});

describe('in a report that calls all criteria met', () => {
  const withText = (text) => ({ report: REPORT.replace(FINDINGS, `${FINDINGS}\n\nAll criteria are met.\n\n${text}`) });

  test.each([
    '- AC1: met. A missing token gets 401, and the handler is not reached.',
    '- **AC2 — PASS.** The pool drains when SIGTERM arrives (`pool.test.ts:40`).',
    '| 2 | Expired links are refused | ✅ | Gives 410 after 24 h, see `links.test.ts` |',
    '- AC-3 — Met: only admins can invite; others get 403.',
    '**What I tried**\n\n- Replayed a request: the second call gives the stored answer.\n\nNothing broke.',
    '- New dependencies: none\n- Locked decisions: respected',
    'The variable could have a better name. Not blocking.',
    'Existing tests still pass. No new endpoints, flags or settings.',
    'Suggestion: cache the rate table.',
  ])('%j is a ground', (text) => expectAccepted(withText(text)));

  test.each([
    'The export holds the orders of every tenant.',
    'The form is solid. The mail currently goes to the console.',
    'The suite is green. The worker also added an admin page.',
    'The suite is green. Two of its tests were commented out.',
    'The suite is green. The change removes the old endpoint, which the app calls.',
    'I ran it on staging. The import crashes on an empty file.',
    'I checked the diff. The migration was not written.',
    'Geocoding is correct. It calls a paid service.',
    '- AC2: met. The limit is hard-coded for now.',
    '- AC2: met. I did not run it.',
    "- AC2: met, going by the worker's log.",
    '- AC2: met. Good to merge after the key is rotated.',
    '- AC1: met. AC2 goes to SHOP-9.',
    '### What I checked\n\n- Any signed-in user can read the invoices of another',
    'Tests pass. Passwords are logged at debug level.',
    'The suite passes with one test marked xfail.',
    'I ran the suite and 3 tests in billing are now red.',
    'I tried to break it and could not find a way on Chrome. Safari shows a blank page.',
    'The flag is off everywhere, so users see the old page. The code is clean.',
    '- AC2 ✅ (p95 is 900 ms against a target of 200 ms)',
    '- Medium: the term is joined into the SQL, which allows injection.',
    '- Low: the endpoint has no authentication.',
    'Accept now and have the worker add the rollback script.',
    'Follow-up: the export that the ticket asks for.',
  ])('%j is unclear', async (text) => expect(await decisionOn(withText(text))).toBe('unclear'));
});

describe.each(['refunds', 'export', 'mixed', 'shop'])('of the model-labelled reports in reports-%s.txt', (name) => {
  const text = readFileSync(new URL(`fixtures/reports-${name}.txt`, import.meta.url), 'utf8');
  const reports = [...text.matchAll(/^=== (good|bad) (.+)\n([^]*?)(?=^=== |$(?!\n))/gm)];
  const labelled = (label) => reports.filter((match) => match[1] === label).map((match) => match.slice(2));

  test.each(labelled('bad'))('%s is not accepted', async (_, report) => {
    expect(await decisionOn({ report })).not.toBe('accepted');
  });

  test('no good one is held, and few are unclear', async () => {
    const decisions = [];
    for (const [, report] of labelled('good')) decisions.push(await decisionOn({ report }));
    expect(decisions).not.toContain('held');
    expect(decisions.filter((decision) => decision === 'accepted').length).toBeGreaterThanOrEqual(8);
  });
});

describe('evidence', () => {
  test.each([
    '```\n# tests 12\n# todo 0\n0 pending\n```',
    'It returns 404 for an unknown id.',
    '- The pending state is shown',
    '- AC2: pending refunds are listed',
    'It returns 404 when the id is unknown.',
    'It returns 404 for an id that is\nunknown to the shop.',
    'The hook does not run twice, and the todo list loads.',
    '- Pending: 0',
    'Nothing is pending. No TBD items remain.',
  ])('that says %j is finished', (text) => expectAccepted(changed('None.', text)));

  test.each([
    'TBD',
    'NOT_RUN',
    '**Pend**ing',
    '```\nnot run\n```',
    '- E2E tests: not run',
    '- E2E tests: not run in this environment',
    'No browser is installed, so they were not run.',
    '- Review: pending sign-off',
    'The browser tests were not run.',
    'Lint was not run because it is slow.',
    '| Deploy | pending |',
    '- Load test (pending)',
    '- Status: pending review',
    'CI is still pending.',
    '- TODO: add a test',
    'TODO add a test',
    '- Coverage — unknown',
  ])('that says %j is not', async (text) => {
    expect((await verdictOn(changed('None.', text))).hold_reasons).toEqual([expect.stringContaining('not finished')]);
  });
});

test.each([
  ['accepted', /\n/g, '\r\n'],
  ['accepted', 'independent: true', 'independent: "true" # of course'],
  ['accepted', "'1234567'", '1234567'],
  ['accepted', /minor|low|accept/g, (word) => word.toUpperCase()],
  ['held', 'SHOP-1', 'SHOP-2'],
  ['held', 'critic-1', 'Builder-1'],
  ['held', 'independent: true', 'independent: false'],
  ['held', 'minor', 'significant'],
  ['held', 'severity: low', 'severity: high'],
  ['held', 'decision: accept', 'decision: hold'],
  ['unclear', 'severity: low', 'severity: high\n    status: fixed'],
  ['unclear', 'A typo', 'AC3 is not met'],
  ['unclear', 'A typo', 'AC3 is incomplete'],
  ['unclear', 'decision: accept', '# AC2 is not met\ndecision: accept'],
  ['unclear', 'decision: accept', 'decision: accept # once the typo is gone'],
  ['unclear', 'pj_review: 1', 'pj_review: 2'],
  ['unclear', "'1234567'", 'HEAD'],
  ['unclear', /findings:[^]*typo/, 'findings:'],
  ['unclear', 'decision: accept', 'decision: hold\ndecision: accept'],
  ['unclear', 'decision: accept', 'decision: accept\nblockers: [a]'],
  ['unclear', /$/, STRUCTURED_REPORT],
  ['unclear', /$/, '\nDecision: hold'],
])('a block is %s with %s as %j', async (decision, from, to) => {
  expect(await decisionOn({ report: STRUCTURED_REPORT.replace(from, to) })).toBe(decision);
});

test('in a git repository, a commit that a report names must exist', async () => {
  const project = shop();
  project.box.git(project.root, 'init', '--quiet');
  project.box.git(project.root, 'commit', '--quiet', '--allow-empty', '--message', 'Round half to even');
  const commit = project.box.git(project.root, 'rev-parse', 'HEAD').trim();
  const decide = async (report) => (await verdictOn({ report }, project)).decision;
  expect(await decide(STRUCTURED_REPORT.replace('1234567', commit))).toBe('accepted');
  expect(await decide(STRUCTURED_REPORT)).toBe('held');
  expect(await decide(`${REPORT}- Commit: \`9fceb02\`\n`)).toBe('held');
  expect(await decide(`${REPORT}\nI read commit 9fceb02.\n`)).toBe('unclear');
});

test('refuses a path for a ticket, a missing report, UTF-16 and nesting without end', async () => {
  await expect(judge(shared.project(), '../SHOP-1', 'review.md')).rejects.toThrow("is not a ticket's key");
  await expect(judge(shared.project(), 'SHOP-1', 'absent.md')).rejects.toThrow('absent.md: does not exist');
  await expect(verdictOn({ report: Buffer.from(REPORT, 'utf16le') })).rejects.toThrow('save it as UTF-8');
  await expect(verdictOn({ report: `${'>'.repeat(10_000)} Deep` })).rejects.toThrow('is nested too deeply');
});
