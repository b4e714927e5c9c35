// Incidents, emitters and the history.

import { place } from "./sensors.js";
import { ask, byId, duration, element, empty, frequency, hertz, joined, link, moment, plural, power, show, tag, toneOf } from "./shared.js";

const MOST_EMITTERS = 1000;
// A bar is empty this far below the strongest.
const BAR_DB = 50;

export async function showIncidents(sensors) {
  const incidents = await ask("incidents");
  const positions = new Map(sensors.map((each) => [each.sensor, each.position]));
  show(byId("view-incidents"), ...incidents.map((each) => incidentCard(each, positions)), !incidents.length && empty("No alert has been raised."));
}

function incidentCard(incident, positions) {
  const { alerts, standing } = incident;
  const inDbm = alerts.every((each) => each.power_dbm != null);
  const levelOf = (alert) => (inDbm ? alert.power_dbm : alert.power_dbfs);
  // They come strongest first, so each sensor keeps its strongest.
  const strongest = alerts.filter((alert, at) => alerts.findIndex((each) => each.sensor === alert.sensor) === at);
  const levels = strongest.flatMap((alert) => {
    const bar = element("div", { class: "bar" });
    const share = levelOf(alert) == null ? 0 : Math.max(1 - (levelOf(alerts[0]) - levelOf(alert)) / BAR_DB, 0.02);
    bar.style.width = `${(100 * share).toFixed(0)}%`;
    const name = element("a", { href: link("sensors", { sensor: alert.sensor }), title: place(positions.get(alert.sensor)) ?? "" }, alert.sensor);
    const level = power(inDbm ? alert : { power_dbfs: alert.power_dbfs });
    return [name, bar, element("span", {}, joined(alert.kind !== incident.kind && alert.kind, level))];
  });
  const length = standing ? "still standing" : `cleared after ${duration(incident.cleared_at - incident.raised_at)}`;
  return element(
    "article",
    { class: `card incident ${standing ? toneOf(incident.kind) : "over"}` },
    element(
      "h2",
      {},
      tag(toneOf(incident.kind), incident.kind),
      joined(frequency(incident), incident.bandwidth_hz && `${hertz(incident.bandwidth_hz)} wide`, incident.label),
    ),
    element("p", { class: "dim" }, joined(`${moment(incident.raised_at)} UTC`, length, plural(strongest.length, "sensor"))),
    element("p", {}, incident.message),
    element("div", { class: "levels" }, ...levels),
  );
}

// A column is its heading, its class, what a row shows in it, and the unit that a phone shows in place of the heading.
function table(columns, items, classOf) {
  const heads = columns.map(([heading, style]) => element("th", { class: style }, heading));
  const cells = (item) =>
    columns.map(([, style, content, unit]) => element("td", { class: style, ...(unit && { "data-unit": unit }) }, content(item) || null));
  const rows = items.map((item) => element("tr", { class: classOf(item) }, ...cells(item)));
  return element("table", {}, element("thead", {}, element("tr", {}, ...heads)), element("tbody", {}, ...rows));
}

const emitterLink = (sensor, emitter) =>
  emitter?.startsWith("emitter-") ? element("a", { href: link("history", { sensor, emitter }) }, emitter) : emitter;

const EMITTER_COLUMNS = [
  ["Frequency", "number", (each) => element("b", {}, frequency(each))],
  ["Signal", "name", (each) => joined(each.protocol ?? each.label, each.station)],
  ["Sensor", "name", (each) => each.sensor],
  ["Emitter", "time", (each) => emitterLink(each.sensor, each.id)],
  ["Level", "number", power],
  ["Duty", "number", (each) => `${Number((100 * each.duty).toPrecision(2))}%`, "duty"],
  ["Last heard, UTC", "time", (each) => (each.is_on ? tag("running", "on air") : moment(each.last_s))],
  ["Description", "text", (each) => each.sentence.slice(each.sentence.indexOf(", ") + 2)],
];

export async function showEmitters(filters, isCurrent) {
  const emitters = await ask("emitters", filters);
  if (!isCurrent()) return;
  const shown = emitters.slice(0, MOST_EMITTERS);
  const part = shown.length < emitters.length ? `The ${shown.length.toLocaleString("en")} lowest of ` : "";
  const note = `${part}${plural(emitters.length, "emitter")}. Only the latest 20,000 emissions that match are summed up.`;
  if (!shown.length) show(byId("view-emitters"), empty("No emission matches."));
  else show(byId("view-emitters"), table(EMITTER_COLUMNS, shown, (each) => (each.is_unknown ? "warning" : "")), element("p", { class: "dim" }, note));
}

const isAlert = (record) => record.message.type === "alert";
const alertTag = ({ kind, state }) => (state === "raised" ? tag(toneOf(kind), kind) : tag("over", `${kind} cleared`));

const HISTORY_COLUMNS = [
  ["Ended, UTC", "time", (each) => moment(each.ended_at)],
  ["Sensor", "name", (each) => each.message.sensor],
  ["What", "name", (each) => (isAlert(each) ? alertTag(each.message) : element("b", {}, each.message.protocol ?? each.label))],
  ["Frequency", "number", (each) => frequency(each.message)],
  ["Width", "number", ({ message }) => message.bandwidth_hz && hertz(message.bandwidth_hz), "wide"],
  ["Level", "number", (each) => power(each.message)],
  ["Length", "number", (each) => !isAlert(each) && duration(each.message.stop_s - each.message.start_s)],
  ["", "text", ({ message }) => message.message ?? emitterLink(message.sensor, message.emitter)],
];

export async function showHistory(filters, isCurrent, earlier = [], before = null) {
  const page = await ask("history", [...filters, ...(before ? [["before", before]] : [])]);
  if (!isCurrent()) return;
  const records = [...earlier, ...page.records];
  const view = byId("view-history");
  const more = page.before && element("button", { class: "plain" }, "Show earlier records");
  if (more) more.onclick = () => showHistory(filters, isCurrent, records, page.before).catch((error) => more.after(error.message));
  const classOf = (each) => (isAlert(each) && each.message.state === "raised" ? toneOf(each.message.kind) : "");
  view.replaceChildren(records.length ? table(HISTORY_COLUMNS, records, classOf) : empty("No record matches."));
  view.append(more || "", ...page.caveats.map((text) => element("p", { class: "dim" }, text)));
}
