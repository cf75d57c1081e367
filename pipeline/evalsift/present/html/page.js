// Sorting, the policy switch, charts drawn as they come into view, and the way from a score to its evidence.
// Every figure was computed beforehand. Text from logs enters the page only as text nodes.
(() => {
  "use strict";
  const data = JSON.parse(document.getElementById("data").textContent);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
  const policy = () => document.querySelector("#policy :checked").value;

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children);
    return made;
  }

  async function draw(figure) {
    observer.unobserve(figure);
    const holder = element("div");
    await vegaEmbed(holder, data.charts[figure.dataset.chart], { actions: false, renderer: "svg" });
    figure.replaceChildren(holder);
    figure.classList.add("drawn");
  }

  const observer = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
    { rootMargin: "1200px" },
  );
  all(".chart").forEach((figure) => observer.observe(figure));

  document.getElementById("policy")?.addEventListener("change", () => {
    for (const part of all("[data-policy]")) part.hidden = part.dataset.policy !== policy();
  });

  const collator = new Intl.Collator("en", { numeric: true });

  function sortBy(header) {
    const body = header.closest("table").tBodies[0];
    const isNumeric = header.classList.contains("n");
    const last = header.getAttribute("aria-sort");
    const isDescending = last ? last === "ascending" : isNumeric;
    const key = (row) => (isNumeric ? row.cells[header.cellIndex].dataset.value : row.cells[header.cellIndex].textContent);
    const known = [...body.rows].filter((row) => key(row) !== undefined);
    const unknown = [...body.rows].filter((row) => key(row) === undefined);
    known.sort((a, b) => (isDescending ? -1 : 1) * (isNumeric ? key(a) - key(b) : collator.compare(key(a), key(b))));
    body.append(...known, ...unknown);
    all("th", header.parentElement).forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
  }

  // A `details` whose content is made when it is first opened.
  function folded(className, summary, content) {
    const details = element("details", className, element("summary", "", ...summary));
    details.addEventListener("toggle", () => details.append(...content()), { once: true });
    return details;
  }

  function trialView(trial, isExcused) {
    const facts = {
      Rule: trial.rule,
      Evidence: trial.evidence && element("pre", "", trial.evidence),
      Error: trial.error && element("pre", "", trial.error),
      Forgeable: isExcused && trial.is_forgeable ? "yes: the system under test could have produced this evidence" : null,
      Log: trial.place,
      More: element("code", "", `evalsift explain ${trial.trial_id}`),
    };
    const lines = Object.entries(facts).filter(([, value]) => value);
    const hint = element("span", "quiet", ` ${(trial.evidence || trial.error || "").slice(0, 90)}`);
    return folded("trial", [trial.task_id ?? trial.trial_id, hint], () => [
      element("dl", "", ...lines.flatMap(([term, value]) => [element("dt", "", term), element("dd", "", value)])),
    ]);
  }

  function causeView(cause) {
    const swatch = element("span", "swatch");
    swatch.style.background = data.colours[cause.blame];
    const nExcluded = cause.n_excluded[policy()];
    const fate = nExcluded ? `${nExcluded.toLocaleString("en")} left out of the score` : "counted as failures";
    const counts = element("span", "quiet", ` ${counted(cause.n_trials, "trial")} (${cause.share}), ${fate}`);
    const sample = `This page holds a sample: ${cause.trials.length} of these ${counted(cause.n_trials, "trial")}.`;
    return folded("cause", [swatch, `${cause.blame}: `, element("b", "", cause.cause), counts], () => [
      ...(cause.trials.length < cause.n_trials ? [element("p", "quiet", sample)] : []),
      ...cause.trials.map((trial) => trialView(trial, data.lost.includes(cause.blame))),
    ]);
  }

  const dialog = document.getElementById("causes");

  function showCauses(row) {
    const group = data.groups[row.dataset.group];
    const reasons = row.querySelector(".tag");
    const score = `${row.querySelector(".main").textContent}${group.as_run ? ` (${group.as_run} as run)` : ""}`;
    const lead = `Under ${policy()}: ${score}, from ${counted(group.n_trials, "trial")}.`;
    const status = reasons?.title ? ` Marked ${reasons.textContent}: ${reasons.title}.` : "";
    document.getElementById("causes-title").textContent = group.name;
    document.getElementById("causes-body").replaceChildren(
      element("p", "", lead, status, group.causes.length ? "" : " No trial failed."),
      ...group.causes.map(causeView),
    );
    dialog.showModal();
  }

  document.addEventListener("click", ({ target }) => {
    if (target === dialog) dialog.close();
    else if (target.closest(".sortable th")) sortBy(target.closest("th"));
    else if (target.closest("tr[data-group]")) showCauses(target.closest("tr"));
  });
})();
