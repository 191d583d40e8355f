// The words by which a reviewer vouches for work, or takes an acceptance back. They are matched in simplified text.
// A sign of doubt that is there for a harmless reason only costs a second round, so those lists are wide.

const anyOf = (...lists: string[]): RegExp => new RegExp(`(?<![\\w-])(${lists.join('|')})(?![\\w-])`, 'u');

// What takes an acceptance back, even among the ticket's own words or in a minor remark.

export const SHORTFALL = anyOf(
  "(not|cannot|\\w+n't|no longer|part(ly|ially)|half)[ -](\\w+ ){0,2}(me?et|satisf\\w+|implemented|done|ready|verif(y|ied)|approve|sign off|fixed|addressed)",
  '(ac ?\\d+|criterion):? (fail(s|ed)?|(is|remains) (missing|incomplete|broken|open|violated))|(dropp|skipp|omitt)ed ac ?\\d+',
  "(does not|doesn't) [^,]{1,60} as (required|specified|the ticket)",
  'unmet|unsatisfied|unfulfilled|unimplemented|descoped|postponed|(was|were) (left out|deferred)|outstanding|next (sprint|ticket|pr|iteration)|ran out of time|missing from the (build|branch|diff|change)',
  "left for (a )?(follow-?up|later)|(worker|author)'s word|narrowed|i (also )?(delegated|implemented|paired)",
  '(?<count>\\d+|one|two|three|four)( (out )?of (the )?|/)(?!\\k<count>\\b)(\\d+|two|three|four|five) (acceptance )?(criteria|acs)',
);
export const DEMAND = anyOf(
  "(do not|don't|cannot|can't) (merge|accept|approve|close|ship)|must be (fixed|added)|(before|prior to) (\\S+ ){0,4}(merg|clos|releas|ship|land|deploy)\\w*",
  'required (changes?|fix(es)?)|(changes?|fix(es)?) (is |are )?required|provisional(ly)?|contingent|on (the|one) condition|^conditions',
);
export const BAD_STATUS =
  /\[ ?\]|[☐❌✗✘⚠🔴]|([|:–—] |- |\()(no|not \w+|fail(s|ed)?|partial|incomplete|missing|deferred|skipped|hold|todo|tbd)($| ?[^\w -]| - )|\b(met|done|satisfied|works?|ac ?\d+\)?)\? no/u;
export const FAILED_RUN = /\b[1-9]\d* (failed|failing|failures?|errors?|skipped)\b|^[^\w\n]{0,9}(FAIL|not ok)/m;

// What tells of trouble, however well the rest of the report speaks of the work.

export const SERIOUS = anyOf(
  '(?<!=)(critical|high|major|severe|serious|blocking)(?![ -](level|path|version|bump|release|load|contrast|alert|page))',
  'high-(severity|priority|risk)|blockers?|showstopper|p[01]',
);
/** No severity that a reviewer gives makes these minor. */
export const GRAVE = anyOf(
  'injection|data.loss|wiped|xss|remote code|bypass\\w*|no (auth\\w*|ownership)|unauthenticated|vulnerable|(plain|clear) ?text',
  '(any(one|body)|any (\\S+ )?(user|customer)) (\\S+ ){0,6}can|every (tenant|customer)|(passwords?|tokens?|keys?|secret) (is|are) (logged|committed)',
);
export const CONDITION = anyOf(
  'provided (?!(by|in|with|for|to|as|an?) )\\S+|assum(es|ing)|pending (an?|the)|subject to|(long|soon) as|condition(al on|al(?! \\w)|ally)|expectation|please|waiting (on|for)',
  'send (it|this) back|go back to|(have|ask) (the worker|someone)|worker to|needs? (to|another)|(must|should) (be|add|fix)|then (this|it|we)',
);
export const UNFINISHED = anyOf(
  'deferred|follow-?up|(later|future|next) (pass|ticket|pr)|(go|mov|push|split|carri)\\w* (out )?(in)?to [a-z]+-\\d+|can be added|plans to',
  'todo|tbd|(is|are) (still )?(an? )?(stub(s|bed)?|placeholder)|coming soon|hard-?coded|workaround|commented out|xfail\\w*|xit|flag is off',
  "(not|never|\\w+n't) (been |yet )?(written|built|added|updated|wired|handled|supported|delivered|there|work\\w*|enforced|validated|saniti[sz]ed|ma[dk]e it)",
  'for now|for the time being|at (the moment|present)|currently|remains? open|short of|against (a|the) target|in spirit|partly|caveats?',
  'still (\\S+ )?(reproduc\\w+|present|open|fails|broken|missing)',
);
export const UNCHECKED = anyOf(
  "(not|never|nobody|without|\\w+n't|unable to) (\\w+ ){0,2}(test(ed|ing)?|run|ran|check(s|ed|ing)?|confirm\\w*|exercised)|un(tested|verified)|was unavailable",
  "according to|reportedly|going by|relied on|worker('s)? (says|claims|reports|log|summary|account)|presum\\w+|i (would )?(imagine|believe|trust|guess)",
);
/** What the protocol calls significant drift. */
export const DRIFT = anyOf(
  'also (\\w+ )?(turn|add|ship|includ|introduc|buil|remov|replac|wir)\\w+|introduces|contradict\\w+|violat(es|ing)|departure|reverses|(against|contrary to) (adr\\S*|the north)',
  'new (\\S+ ){0,2}(dependenc\\w+|service|feature|credential)|third-party|billed per|paid (\\S+ )?(api|service|plan|tier|account|subscription|vendor)',
  '(was|were) not requested|(nobody|did not) ask(ed)?|(brought|pull\\w+) forward|as a bonus|go(es)? (\\w+ )?beyond|besides the(?! requested)|(removed|removes|took out) (the )?(guest|old|existing)',
  'add(s|ed) an? (\\S+ ){0,3}(endpoint|screen|command|feature|integration|dependency)',
);
/** How a reviewer turns from praise to what is wrong. */
export const TURN = anyOf(
  '^(but|however|that said|separately|unfortunately|otherwise|p\\.s)|one (thing|problem|concern|catch)|be aware|awareness|flagging|at some point|(large|real|big) improvement|good progress|right direction',
  // As in "euros work, yen come out as zero", where the comma stands for "but".
  '(?<=^[^,]{0,200})(works?|(is|are) (fine|done|ok|correct)), (?!and |including )\\w+(?=[^,]{0,200}$)',
);
export const DEFECT = anyOf(
  'crash(es|ed)|hangs|locked up|deadlocks|leaks|(?<!page |line )breaks|wrongly|(is|are) (wrong|broken(?! by))|incorrect\\w*|corrupts|stack trace|traceback',
  '(returns?|gives?|with) (an? )?(http )?500|now fails|regress(es|ed)|(suite|build|ci) fails|(is|are|now) red|blank page|too (large|small|slow|high|low)',
);

// What leaves a doubt only in a report that does not vouch for the criteria.

export const CONCESSION = anyOf(
  'but|except|however|(al)?though|nonetheless|anyway|(other|apart|aside) (than|from)|partial(ly)?(?! [a-z])|mostly|yet|even if',
  'the rest|happy path|in practice|most (users|customers|cases|people)|seems?|probably',
);
export const MISHAP = anyOf(
  '(bugs?|defects?|flaws?)(?! ?fix| (is|are|was|were) fixed)|loses|lost(?! nothing)|failing|silently|(is|are|gets?|be) \\w+(ed|t) twice|reproduces',
  '(is|are|was|were) (missing|omitted|gone)|lacks?|switched|whatever|regardless|went through|^(observation|concern|problem|issue|risk):.*',
  "never \\w+s|(does|can) ?n[o']t|can't|do(es)? nothing",
);

export const NEGATION = anyOf(
  "no|not|never|cannot|without|neither|nor|nothing|nobody|only|\\w+n't|missing|fail\\w*|open",
);
export const CRITERION = anyOf(
  'acs?[ #-]?\\d*|criteri\\w+|requirements?|(ticket|card|spec) (asks|requires|calls|says|lists)',
);
export const APPROVAL =
  /\b(approv|merg(?!ed|es)|accept(?!s|ed (by|with a|until)|ance cr| all)|sign-?off|(is|it's) ready|ship\b|lgtm|good to go|(can|may|then) (be )?close)/;
/** Beside an approval, such a word makes a condition of it. So does an instruction, as in "add a test". */
export const IF_OR_WHEN = anyOf(
  'if|once|unless|until|before|after|when|first|must|should|needs?|will|only|provided|depends|requires?|pending|conditions|with changes',
  '(?<=^|[.;,–—] )(just )?(add|fix|remove|update|change|make|replace|rename|move|supply) (a|an|the|this|that)',
);

// What shows that words of trouble are not about the work as it stands.

const TROUBLE_WORD = anyOf(
  'unmet|outstanding|open|findings?|issues?|defects?|bugs?|gaps?|problems?|concerns?|conditions?|drift|deviations?|regress\\w+|fail\\w+|errors?|trace',
  'block\\w+|serious|critical|high|los[te]s?|leak\\w*|broke\\w*|crash\\w*|hangs|deadlocks?|missing|todos?|reason|new|extra|additional|unrelated|user-facing|scope',
  'contradict\\w+|violat\\w+|later work|dependenc\\w+|capability|waiting',
).source;
/** Such as "no unmet criteria" and "High: none". It is struck out before any sign is looked for. */
export const NOTHING_WRONG = new RegExp(
  [
    `\\b(no|none|nothing|neither|0|not find any|not a|without|not(?= (significant|waiting)))( (?!tests? |but |and |fix|progress )[\\w/-]+){0,4}? ${TROUBLE_WORD}(([ /]|, |,? n?or (\\w+ )?)${TROUBLE_WORD})*`,
    `${TROUBLE_WORD}[\\w /(),-]{0,60}([:|][ |]*(none|0|n/a)(?=$| ?[^\\w ])|\\? no\\b)|required changes: none`,
    "\\b(not|non)[ -]block\\w*( acceptance)?|\\bfound (none|neither|nothing)|\\bcould ?n[o']t (break|(get|make) (it|an?))\\b|\\b\\w+ is not possible",
    // The protocol's own words for what follows an acceptance.
    '\\b(the )?ticket (stays|remains|may be treated as done)\\b|\\bdeferred( operator)? qa\\b|\\bqa is deferred',
  ].join('|'),
  'gu',
);
export const SUPPOSED = anyOf(
  '(usual|normal) rollback|would (have (been|held)|be a)|(look|search|check)ed for|tried to (break|falsify)|i attempted',
);
export const INTENDED = anyOf(
  "(?<!(not|n't) (\\w+ ){0,2})(as (it|they) should|as (specified|expected|intended|required))",
  "(?<!(not|n't) (\\w+ ){0,2})(as|what|behaviou?r) (the (ticket|card)|ac ?\\d+) (asks|says|specifies|requires|describes)",
  'per ac ?\\d+|fail(s|ed)? (without|before|on (the (parent|previous|old)|main|master))',
);
export const NOT_ASKED_FOR = anyOf(
  "non-goals?|which is correct|(rightly|correctly) so|(outside|beyond|out of scope( for)?|(not|isn't) part of) th(e|is) (ticket('s)?|card|criteria|acs)",
  "(ticket|card) (does not|doesn't) (ask|require|specify)",
);
export const PAST = anyOf(
  'round (1|2|one|two)|(first|last|previous) (round|pass|review|finding|test run|time)|at (first|that time)|used to|earlier|initially|(has|have) since',
  'before th(e|is) (change|fix)|base branch|the (old|original)|reverted|ticket was (filed|opened)|i (expected|suspected)|resolved',
);
export const PAST_TENSE = /^(?!.*\b(is|are) (not|no longer)\b).*\b(was|were|had|made|held)\b/;
/** Unlike `MENDED`, which may be about anything, it points back at what was wrong. */
export const SETTLED = anyOf(
  '(has|have) since|(it|that|this|finding|both) (is|are|was) (now )?(fixed|resolved|closed|gone|met|done)',
);
export const MENDED = anyOf(
  "(?<!(be|not|n't|partly|been) )(fixed|resolved|addressed|closed|gone|now|no longer)|(has|have) (since|been fixed)",
);

// What speaks well of the work.

export const MINOR = anyOf(
  '(?<=^|[^\\w ] ?|one )(low|medium|minor|info(rmational)?|suggestion)(?! (and|or) major)|low-severity|nits?|nitpicks?|cosmetic|optional|non-?blocking|not (a )?block(ing|er)',
);
/** A tick, or a word such as "met" that stands alone as the status of what comes before it. */
export const STATUS =
  /^\[x\]|[✅✓✔]|(?:^|[|:–—(.] ?| - |\bac ?\d+ (?:is )?)(?:met|pass(?:ed)?|verified|confirmed|satisfied|done|ok|yes)(?=$| ?[^\w ])/u;
export const ALL_MET = anyOf(
  '(all|both|each|every|the)( \\S+){0,3} (acs|criteri\\w+|requirements|items)( (?!not|part)\\S+){0,3} (met|satisfied|pass\\w*|verified|(?<!the )holds?|covered|confirmed|demonstrated)',
  '(meets|covers|satisfies) (all|both|each|every)|all (three|four|five|six) (pass|hold|are met)|no (\\S+ )?unmet|everything the ticket',
  "could ?n[o']t break|no reason to hold|nothing (remains|outstanding|left)",
);
