// The sensors, their health, and the alerts that stand.

import { byId, duration, element, empty, hertz, joined, link, moment, plural, power, show, tag, toneOf } from "./shared.js";

const MOST_STANDING = 50;
const MOST_NAMED = 4;
const WORST_FIRST = ["silent", "reconnecting", "running", "ended"];

export function showStanding(alerts) {
  // One line for each incident, with the words of its gravest alert.
  const incidents = new Map();
  for (const alert of alerts) incidents.set(alert.incident, [...(incidents.get(alert.incident) ?? []), alert]);
  const rows = [...incidents.values()].slice(0, MOST_STANDING).map(([alert, ...others]) =>
    element(
      "a",
      { class: toneOf(alert.kind), href: others.length ? link("incidents") : link("sensors", { sensor: alert.sensor }) },
      tag(toneOf(alert.kind), alert.kind),
      element("b", {}, names([alert, ...others])),
      element("span", { class: "text" }, alert.message),
      element("span", { class: "dim" }, `since ${recently(Math.min(alert.raised_at, ...others.map((each) => each.raised_at)))} UTC`),
    ),
  );
  const more = incidents.size > MOST_STANDING && element("a", { class: "over", href: link("incidents") }, "More alerts stand.");
  show(byId("standing"), ...rows, more, !alerts.length && element("p", { class: "running" }, "No alert stands."));
}

function names(alerts) {
  const all = [...new Set(alerts.map((each) => each.sensor))].sort();
  return all.length > MOST_NAMED ? plural(all.length, "sensor") : all.join(", ");
}

// Today's date goes without saying.
function recently(at) {
  return moment(at).replace(moment(Date.now() / 1000).slice(0, 11), "");
}

export function showTotals(sensors) {
  const counts = WORST_FIRST.map((health) => [sensors.filter((each) => each.health === health).length, health]);
  const parts = counts.filter(([count]) => count).map((each) => each.join(" "));
  byId("totals").textContent = parts.join(", ") || "No sensors";
}

// Gives the sensor that is on show.
export function showSensors(sensors, wanted) {
  const chosen =
    sensors.find((each) => each.name === wanted) ?? sensors.find((each) => each.health === "running") ?? sensors[0];
  const search = byId("find-sensor");
  search.hidden = sensors.length <= 8;
  const listed = sensors
    .filter((each) => search.hidden || each.name.toLowerCase().includes(search.value.trim().toLowerCase()))
    .sort((one, other) => WORST_FIRST.indexOf(one.health) - WORST_FIRST.indexOf(other.health));
  const none = !listed.length && empty(sensors.length ? "No sensor has that name." : "No sensor has been heard yet.");
  show(byId("sensor-list"), ...listed.map((each) => card(each, each === chosen)), none);
  byId("sensor-detail").hidden = !chosen;
  if (chosen) {
    byId("sensor-name").textContent = chosen.name;
    const pairs = Object.entries(facts(chosen)).filter(([, value]) => value);
    show(byId("facts"), ...pairs.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
  }
  return chosen;
}

export const place = (position) =>
  position &&
  `${position.latitude_deg.toFixed(5)}, ${position.longitude_deg.toFixed(5)}` +
    (position.altitude_m == null ? "" : `, ${position.altitude_m} m`);

function card(sensor, isChosen) {
  const { status, health } = sensor;
  const alerts = health === "ended" ? 0 : status?.open_alerts.length;
  const quiet = health !== "running" && health !== "reconnecting" && `heard ${duration(Math.max(sensor.quiet_s, 1))} ago`;
  return element(
    "a",
    { class: "card sensor", href: link("sensors", { sensor: sensor.name }), ...(isChosen && { "aria-current": "true" }) },
    element("b", {}, sensor.name),
    tag(health, health),
    element("span", { class: "dim" }, joined(status && tuning(status), alerts && plural(alerts, "alert"), quiet)),
  );
}

function tuning({ scan, center_hz }) {
  if (scan?.ranges_hz.length) return `${hertz(scan.ranges_hz[0][0], 6)} to ${hertz(scan.ranges_hz.at(-1)[1], 6)}`;
  return center_hz == null ? "tuning unknown" : hertz(center_hz, 9);
}

function facts({ status, position, heard_at, is_catching_up }) {
  const always = { "Last heard": `${recently(heard_at)} UTC`, History: is_catching_up && "being sent on" };
  if (!status) return always;
  const offset = status.dbm_offset_db;
  const level = (dbfs) => power({ power_dbfs: dbfs, power_dbm: offset == null ? null : dbfs + offset });
  const bands = status.protected.map((band) => [`Power, ${band.low_hz / 1e6} to ${band.high_hz / 1e6} MHz`, level(band.power_dbfs)]);
  return {
    [status.scan ? "Scanning" : "Tuning"]: tuning(status),
    Revisit: status.scan?.revisit_s && duration(status.scan.revisit_s),
    Rate: hertz(status.sample_rate_hz, 6, "S/s"),
    "Noise floor": status.floor_dbfs_hz != null && `${level(status.floor_dbfs_hz)}/Hz`,
    ...Object.fromEntries(bands),
    Position: place(position),
    "Length of the run": duration(status.stream_s),
    Lost: status.gaps || status.dropped_samples ? `${plural(status.dropped_samples, "sample")}, ${plural(status.gaps, "gap")}` : "nothing",
    Clipped: status.clipped_fraction && `${(100 * status.clipped_fraction).toPrecision(2)}%`,
    Overloaded: { repeats: "relabels less often", new: "labels late" }[status.shedding],
    ...always,
  };
}
