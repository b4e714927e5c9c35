// Chooses the view from the address, and keeps it up to date.

import { showEmitters, showHistory, showIncidents } from "./lists.js";
import { showSensors, showStanding, showTotals } from "./sensors.js";
import { ask, byId, element, empty, joined, link, moment, plural, Refusal, repeat, show, toneOf } from "./shared.js";
import { Spectrum } from "./spectrum.js";

const VIEWS = ["sensors", "incidents", "emitters", "history"];
const PATIENCE_MS = 5000;
const NARROW = matchMedia("(max-width: 760px)");

const form = byId("filters");
const spectrum = new Spectrum();
let [view, parameters, chosen] = [null, null, null];
let [sensors, standing, answeredAt] = [[], [], Date.now()];

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  [view, parameters] = [VIEWS.includes(name) ? name : "sensors", new URLSearchParams(query)];
  for (const each of VIEWS) {
    byId(`view-${each}`).hidden = each !== view;
    const tab = document.querySelector(`nav a[href="#${each}"]`);
    if (each === view) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
  const search = byId("search");
  search.hidden = view !== "emitters" && view !== "history";
  search.open = !NARROW.matches || String(parameters) !== "";
  if (!search.hidden) show(byId(`view-${view}`), empty("Searching"));
  byId("kind-filter").hidden = view !== "history";
  for (const field of form.querySelectorAll("[name]")) {
    const value = parameters.get(field.name) ?? "";
    if (field.options) offer(field, [value]);
    field.value = value;
  }
  drawSensors();
  showList();
}

// Adds the choices that a list lacks.
function offer(select, values) {
  const known = new Set(Array.from(select.options, (option) => option.value));
  select.append(...[...new Set(["", ...values])].filter((each) => !known.has(each)).map((each) => new Option(each || "any", each)));
}

function drawSensors() {
  if (view === "sensors") chosen = showSensors(sensors, parameters.get("sensor") ?? chosen?.name);
}

async function showList() {
  const [asked, shown] = [parameters, view];
  const isCurrent = () => asked === parameters;
  try {
    if (view === "incidents") await showIncidents(sensors);
    if (view === "emitters") await showEmitters(asked, isCurrent);
    if (view === "history") await showHistory(asked, isCurrent);
  } catch (error) {
    const text = error instanceof Refusal ? error.message : "The hub does not answer.";
    if (isCurrent()) show(byId(`view-${shown}`), element("p", { class: "error" }, text));
  }
}

function showProblems(problems) {
  show(byId("problems"), ...problems.map((text) => element("p", {}, text)));
}

async function refreshAlerts() {
  standing = await ask("alerts", { standing: 1, last: 100 }, PATIENCE_MS);
  showStanding(standing);
  document.title = standing.length ? `(${standing.length}${standing.length < 100 ? "" : "+"}) bandwatch` : "bandwatch";
}

async function refreshSensors() {
  let hub;
  try {
    [sensors, hub] = await Promise.all([ask("sensors", {}, PATIENCE_MS), ask("hub", {}, PATIENCE_MS)]);
    answeredAt = Date.now();
  } catch {
    showProblems([`The hub has not answered since ${moment(answeredAt / 1000)} UTC. What is shown may be out of date.`]);
  }
  document.body.classList.toggle("offline", !hub);
  if (!hub) return;
  const sources = hub.sources.filter((each) => each.problem).map((each) => `${each.name}: ${each.problem}.`);
  showProblems([hub.problem, ...sources].filter(Boolean));
  const missed = hub.sources.reduce((sum, each) => sum + each.missed, 0);
  byId("about").textContent = joined(
    hub.sources.map((each) => each.name).join(", "),
    `${plural(hub.stored, "record")} stored since the hub started`,
    hub.hubs > 1 && `${hub.hubs} hubs share the store`,
    missed && `${plural(missed, "message")} missed`,
    hub.dropped && `${plural(hub.dropped, "message")} dropped from a full queue`,
    hub.unreadable && `${plural(hub.unreadable, "message")} could not be read`,
  );
  offer(form.elements.sensor, sensors.map((each) => each.sensor));
  offer(form.elements.kind, hub.kinds);
  showTotals(sensors);
  drawSensors();
}

async function refreshSpectrum() {
  if (view !== "sensors" || !chosen || document.hidden) return;
  const bands = standing
    .filter((each) => each.run === chosen.run && each.bandwidth_hz != null)
    .map((each) => ({ middle: each.center_hz ?? each.offset_hz, half: each.bandwidth_hz / 2, tone: toneOf(each.kind) }))
    .map(({ middle, half, tone }) => ({ lowHz: middle - half, highHz: middle + half, tone }));
  await spectrum.refresh(chosen, bands);
}

function go(address) {
  if (location.hash === address) route();
  else location.hash = address;
}

form.onsubmit = (event) => {
  event.preventDefault();
  go(link(view, [...new FormData(form)].filter(([name, value]) => value.trim() && (name !== "kind" || view === "history"))));
};
form.onreset = () => go(link(view));
for (const select of form.querySelectorAll("select")) select.onchange = () => form.requestSubmit();
byId("find-sensor").oninput = drawSensors;
addEventListener("hashchange", route);
NARROW.onchange = route;

// The token has become a cookie, and should not stay on the screen.
if (location.search) history.replaceState(null, "", location.pathname + location.hash);
route();
repeat(refreshAlerts, 300);
repeat(refreshSensors, 1000);
repeat(refreshSpectrum, 200);
repeat(async () => !document.hidden && view === "incidents" && showList(), 1000);
repeat(async () => !document.hidden && view === "emitters" && showList(), 5000);
