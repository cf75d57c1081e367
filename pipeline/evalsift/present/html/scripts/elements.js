// Making elements. Text from logs enters the page only through these, and so only as text.

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const number = (n) => n.toLocaleString("en");
const counted = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;
const present = (children) => children.flat(Infinity).filter(Boolean);
const collator = new Intl.Collator("en", { numeric: true });

// `name` is a tag and its classes, as in "p.quiet". A child that is empty, false or null is left out.
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.className = classes.join(" ");
  fill(made, children);
  return made;
}

function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of present(children)) parent.append(child);
}

function button(label, onclick) {
  return Object.assign(element("button", label), { type: "button", onclick });
}

// One of evalsift's own sentences, in which backticks mark code.
function sentence(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", part) : part));
}

function facts(values) {
  const known = Object.entries(values).filter(([, value]) => present([value]).length);
  return element("dl", known.map(([term, value]) => [element("dt", term), element("dd", value)]));
}

function joined(parts, separator) {
  return present(parts).map((part, index) => [index > 0 && separator, part]);
}

// A `details` that stays as the reader left it when it is made again, and is filled only while it is open.
const folds = new Map();

function fold(key, isOpenAtFirst, summary, content) {
  const details = element("details", element("summary", summary));
  details.unfold = () => {
    if (details.children.length === 1) details.append(element("div", content()));
  };
  details.open = folds.get(key) ?? isOpenAtFirst;
  if (details.open) details.unfold();
  details.addEventListener("toggle", () => {
    folds.set(key, details.open);
    if (details.open) details.unfold();
  });
  return details;
}

function swatch(outcome) {
  const made = element("span.swatch");
  made.style.background = `var(--${outcome})`;
  return made;
}
