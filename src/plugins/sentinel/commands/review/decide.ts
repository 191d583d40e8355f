import { Args, EXIT, Flags, flags } from 'pjangler';
import { describeOutcome, ProjectCommand, ticketArg } from '../../project-command.ts';
import { EventLog } from '../../events.ts';
import { type BoardOutcome, carryOut, followUpOf } from '../../review/follow-up.ts';
import { judge, type Verdict } from '../../review/verdict.ts';

const EXIT_NOT_ACCEPTED = 3;

export default class Decide extends ProjectCommand {
  static override summary = 'Accept or hold a ticket, by its evidence and an independent review';
  static override outputSchema = 'review-decide';
  static override examples = [
    'pj review decide SHOP-12 review.md',
    'pj review decide SHOP-12 review.md --close --apply',
  ];
  static override args = {
    issue: ticketArg,
    report: Args.string({ description: "The reviewer's report, in Markdown", required: true, ignoreStdin: true }),
  };
  static override flags = {
    close: Flags.boolean({ summary: 'Also complete the ticket, if it is accepted' }),
    apply: flags.apply,
  };

  async run(): Promise<Verdict & { event_id: string | null; board: BoardOutcome }> {
    const { args, flags } = await this.parse(Decide);
    const { project, board } = await this.open();
    const judgement = await judge(project, args.issue, args.report);
    const { verdict } = judgement;
    if (verdict.decision === 'unclear') verdict.hold_reasons.push(adviceToReviewer(args.issue));
    // The event comes first, so that nothing the board does can lose it.
    const event_id = flags.apply ? new EventLog(project).append('autonomous_review.decided', verdict) : null;
    this.print([`${verdict.issue}: ${verdict.decision}`, ...verdict.hold_reasons].join('\n  '));
    const outcome = await carryOut(board, args.issue, followUpOf(judgement, flags.close), flags.apply);
    this.print(describeOutcome(outcome));
    const exitIfAccepted = outcome.status === 'failed' ? EXIT.failed : EXIT.ok;
    return this.exitWith(verdict.decision === 'accepted' ? exitIfAccepted : EXIT_NOT_ACCEPTED, {
      ...verdict,
      event_id,
      board: outcome,
    });
  }
}

function adviceToReviewer(issue: string): string {
  return (
    `The reviewer must add the pj_review block that \`pj review template ${issue}\` prints, filled in. ` +
    'It takes the place of the prose, since the block alone is a whole report. If the work falls short, its decision is hold.'
  );
}
