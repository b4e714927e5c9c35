// What the views share. Text from a sensor enters the page only through `element`, as a text node.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

// Replaces the children only if they differ, so that a tap or a selection outlasts a refresh.
export function show(parent, ...children) {
  const made = children.filter(Boolean);
  made.forEach((child, at) => {
    const before = parent.children[at];
    if (!before) parent.append(child);
    else if (!before.isEqualNode(child)) before.replaceWith(child);
  });
  while (parent.children.length > made.length) parent.lastElementChild.remove();
}

export class Refusal extends Error {}

export async function ask(name, parameters = {}, patienceMs = 20000) {
  const answer = await fetch(`api/${name}?${new URLSearchParams(parameters)}`, { signal: AbortSignal.timeout(patienceMs) });
  if (answer.status === 401) location.reload();
  const content = await answer.json();
  if (!answer.ok) throw new Refusal(content.error);
  return content;
}

// The next call comes a while after the last has ended, so a slow link is never flooded.
export async function repeat(work, pauseMs) {
  for (;;) {
    await work().catch(console.warn);
    await new Promise((resume) => setTimeout(resume, pauseMs));
  }
}

export const link = (view, parameters = {}) => `#${view}?${new URLSearchParams(parameters)}`;
export const empty = (text) => element("p", { class: "empty" }, text);
export const tag = (tone, text) => element("span", { class: `tag ${tone}` }, text);
export const toneOf = (kind) => (["jamming", "floor-rise", "source", "storage", "silent"].includes(kind) ? "grave" : "warning");
export const plural = (count, word) => `${count.toLocaleString("en")} ${word}${count === 1 ? "" : "s"}`;
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const moment = (at) => new Date(at * 1000).toISOString().slice(0, 19).replace("T", " ");

export function hertz(hz, digits = 3, unit = "Hz") {
  const [size, prefix] = [[1e9, "G"], [1e6, "M"], [1e3, "k"]].find(([least]) => Math.abs(hz) >= least) ?? [1, ""];
  return `${Number((hz / size).toPrecision(digits))} ${prefix}${unit}`;
}

export function frequency({ center_hz, offset_hz }) {
  if (center_hz != null) return `${(center_hz / 1e6).toFixed(4)} MHz`;
  return offset_hz == null ? "" : `${offset_hz < 0 ? "" : "+"}${hertz(offset_hz, 5)}`;
}

export function power({ power_dbm, power_dbfs }) {
  if (power_dbm != null) return `${power_dbm.toFixed(1)} dBm`;
  return power_dbfs == null ? "" : `${power_dbfs.toFixed(1)} dBFS`;
}

export function duration(seconds) {
  if (seconds < 1) return `${Number((seconds * 1e3).toPrecision(3))} ms`;
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([least]) => seconds >= 2 * least) ?? [1, "s"];
  return `${seconds < 10 ? Number(seconds.toFixed(1)) : Math.round(seconds / size)} ${unit}`;
}
