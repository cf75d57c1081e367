// The first screen's words: the findings by kind, the systems that the filter finds, and the trials worth checking.

const OPEN_KINDS = 3;
const MOST_MATCHES = 8;

function findingGroups(kinds) {
  const matches = matcher();
  const isFiltered = Boolean(address().find);
  const found = kinds.map((kind) => ({ ...kind, items: kind.items.filter((item) => matches(item.text)) }));
  const groups = found.filter((kind) => kind.items.length).map((kind, index) => {
    const count = isFiltered ? kind.items.length : kind.count;
    const [first, ...rest] = kind.items.map((item) => finding(item, kind.has_code));
    const cut = count > kind.items.length && element("p.quiet", `The first ${kind.items.length} are shown.`);
    const title = [element("b", kind.kind), count > 1 && element("span.quiet", ` (${number(count)})`)];
    const group = fold(`findings ${kind.kind}`, index < OPEN_KINDS, title, () => [
      first,
      rest.length > 0 && fold(`more ${kind.kind}`, false, element("span.quiet", `${number(count - 1)} more`), () => [rest, cut]),
    ]);
    group.className = `kind ${kind.level}`;
    return group;
  });
  return groups.length || !isFiltered ? groups : element("p.quiet", "No finding matches the filter.");
}

function finding({ text, command }, hasCode) {
  return element("div.finding", element("p", hasCode ? sentence(text) : text), command && element("pre.command", command));
}

function matchingSystems(data) {
  if (!address().find) return [];
  const matches = matcher();
  const found = shared.groups.map((name, group) => ({ name, ...data.standings[group] })).filter(({ name }) => matches(name));
  return [
    found.slice(0, MOST_MATCHES).map(matchingSystem),
    found.length > MOST_MATCHES && element("span.quiet", `and ${number(found.length - MOST_MATCHES)} more under Scores`),
  ];
}

function matchingSystem({ name, score, as_run, n_excluded, status, reasons }) {
  const aside = as_run && n_excluded > 0 && element("span.quiet", ` ${as_run} as run, ${number(n_excluded)} left out`);
  return link({ system: name }, name, " ", element("b", score), aside, status !== "valid" && [" ", statusTag(status, reasons)]);
}

function trialsToCheck({ counts }) {
  const links = [
    counts.excluded > 0 && link({ only: "left-out" }, `${number(counts.excluded)} left out`),
    counts.unknown > 0 && link({ blame: "unknown" }, `${number(counts.unknown)} of unknown blame`),
    counts.doubtful > 0 && link({ only: "doubtful" }, counted(counts.doubtful, "doubtful pass", "doubtful passes")),
    counts.failures > 0 && link({ only: "failed" }, counted(counts.failures, "failure")),
    link({ only: "all" }, counted(shared.n_trials, "trial")),
  ];
  return shared.n_trials > 0 && [element("b", "Read the trials: "), joined(links, " · ")];
}
