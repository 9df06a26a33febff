// What all parts of the page share. Names from the user's file only ever become text nodes.
const data = JSON.parse(document.getElementById("report-data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child !== null));
  return node;
}

const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const button = (action, ...children) => Object.assign(element("button", { type: "button" }, ...children), { onclick: action });
const link = (href, ...children) => element("a", { href, target: "_blank", rel: "noreferrer" }, ...children);
const counted = (count, noun) => `${format(count)} ${noun}${count === 1 ? "" : "s"}`;
const rowsOf = ({ columns }) => (columns[0]?.[1] ?? []).map((_, row) => Object.fromEntries(columns.map(([name, values]) => [name, values[row]])));

// Numbers reach the page unrounded, and are rounded only here. Among `fractions` a whole number has decimals too.
function format(value, fractions = false) {
  if (value === null || value === undefined) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value;
  const size = Math.abs(value);
  if (size && size < 1e-12) return value > 0 ? "<1e−12" : "0";
  if (size && (size < 0.001 || size >= 1e12)) return value.toExponential(0).replaceAll("-", "−").replace("+", "");
  const digits = (Number.isInteger(value) && !fractions) || size >= 100 ? 0 : size >= 10 ? 1 : size >= 0.1 || !size ? 2 : 3;
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }).replace("-", "−");
}

// The reader's choices live in the address alone, so that reload, Back and a sent link all restore them.
const address = {
  values: new URLSearchParams(location.hash.slice(1)),
  listeners: [],
  get: (name) => address.values.get(name) ?? "",
  follow(listener) {
    address.listeners.push(listener);
    listener();
  },
  // Changes in a row with the same `run`, such as the letters of one search, make one step for Back.
  set(changes, run = null) {
    for (const [name, value] of Object.entries(changes)) value ? address.values.set(name, value) : address.values.delete(name);
    address.listeners.forEach((listener) => listener());
    if (`${address.values}` === location.hash.slice(1)) return;
    history[run && history.state === run ? "replaceState" : "pushState"](run, "", `#${address.values}`);
  },
};
addEventListener("hashchange", () => {
  address.values = new URLSearchParams(location.hash.slice(1));
  address.listeners.forEach((listener) => listener());
});

// Paper gets the light theme, open notes and whole tables.
const printing = () => document.documentElement.classList.contains("printing");
for (const [event, on] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => {
    document.documentElement.classList.toggle("printing", on);
    for (const notes of document.querySelectorAll(on ? "details:not([open])" : "details.for-print")) notes.open = notes.classList.toggle("for-print", on);
  });
}

for (const section of document.querySelectorAll("main > section")) {
  const entry = element("a", { href: `#${section.id}` }, section.querySelector("h2").textContent);
  entry.onclick = (event) => {
    event.preventDefault();
    section.scrollIntoView();
  };
  document.querySelector("nav").append(entry);
}

for (const frame of document.querySelectorAll("button.picture")) {
  frame.onclick = () => frame.setAttribute("aria-pressed", frame.getAttribute("aria-pressed") !== "true");
}
