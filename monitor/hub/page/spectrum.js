// One sensor's spectrum and waterfall. Dragging across the spectrum zooms both, and a double click undoes that.

import { ask, byId, frequency } from "./shared.js";

const ROWS = 150;
const CODE_ZERO_DB = -200;
const LEAST_RANGE_DB = 40;
const STALE_MS = 4000;
const AXIS = { stroke: "#9aa3ad", grid: { stroke: "#23272e", width: 1 }, ticks: { show: false }, font: "12px system-ui" };
const STOPS = [[8, 10, 20], [32, 28, 96], [112, 31, 129], [205, 64, 113], [252, 143, 96], [252, 253, 191]];
const COLOURS = Array.from({ length: 256 }, (_, step) => {
  const place = (step / 256) * (STOPS.length - 1);
  const below = Math.floor(place);
  return STOPS[below].map((value, part) => value + (STOPS[below + 1][part] - value) * (place - below));
});

export class Spectrum {
  #name = null;
  #after = 0;
  #rows = [];
  #trace = null;
  #heardAt = 0;
  #range = [-120, -80];
  #offsetDb = null;
  #bands = [];
  #plot;

  constructor() {
    const line = (stroke, more) => ({ stroke, width: 1, points: { show: false }, ...more });
    const options = {
      width: 300,
      height: 200,
      padding: [10, 14, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false } },
      scales: { x: { time: false }, y: { range: () => this.#range.map((db) => db + (this.#offsetDb ?? 0)) } },
      series: [{}, line("#4a7fb0"), line("#ffc233", { dash: [4, 4] }), line("#4de1ff")],
      axes: [
        { ...AXIS, size: 26, space: 60, values: (_, ticks) => ticks.map((mhz) => Number(mhz.toFixed(6))) },
        { ...AXIS, size: 42, space: 30 },
      ],
      hooks: { drawClear: [() => this.#drawBands()], draw: [() => this.#drawWaterfall()], setCursor: [() => this.#read()] },
    };
    const holder = byId("spectrum");
    this.#plot = new uPlot(options, [[], [], [], []], holder);
    new ResizeObserver(() => {
      if (holder.clientWidth) this.#plot.setSize({ width: holder.clientWidth, height: holder.clientHeight });
    }).observe(holder);
  }

  // `bands` are those of the sensor's standing alerts.
  async refresh(sensor, bands) {
    if (sensor.name !== this.#name) {
      [this.#name, this.#after, this.#rows, this.#trace, this.#heardAt] = [sensor.name, 0, [], null, 0];
      this.#plot.setData([[], [], [], []]);
    }
    [this.#offsetDb, this.#bands] = [sensor.status?.dbm_offset_db ?? null, bands];
    const note = byId("plot-note");
    note.textContent = sensor.health === "running" ? "Waiting for the spectrum" : `No spectrum: the sensor is ${sensor.health}`;
    if (sensor.health === "ended") note.textContent = "No spectrum: the run has ended";
    try {
      const trace = await ask("spectrum", { sensor: sensor.name, after: this.#after });
      if (trace.rows.length) this.#take(trace);
    } finally {
      note.hidden = Date.now() - this.#heardAt < STALE_MS;
    }
  }

  #take(trace) {
    const before = this.#trace;
    const isSame = before?.low_hz === trace.low_hz && before.high_hz === trace.high_hz && before.mean.length === trace.mean.length;
    const rows = trace.rows.map((text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0)));
    this.#rows = [...rows.reverse(), ...(isSame ? this.#rows : [])].slice(0, ROWS);
    [this.#trace, this.#after, this.#heardAt] = [trace, trace.after, Date.now()];

    const codes = this.#rows[0];
    const binHz = (trace.high_hz - trace.low_hz) / codes.length;
    const shown = (levels) => levels.map((db, bin) => (codes[bin] && db != null ? db + (this.#offsetDb ?? 0) : null));
    const peak = Array.from(codes, (code) => code + CODE_ZERO_DB);
    this.#fit(trace.floor.filter((_, bin) => codes[bin]), Math.max(...peak), isSame);
    const mhz = peak.map((_, bin) => (trace.low_hz + (bin + 0.5) * binHz) / 1e6);
    this.#plot.setData([mhz, shown(peak), shown(trace.floor), shown(trace.mean)], !isSame);
    if (isSame) this.#plot.redraw();
    this.#read();
  }

  // The scale follows the floor only in steps, and keeps room for the strongest signal so far.
  #fit(floor, peakDb, isSame) {
    const median = floor.sort((one, other) => one - other)[floor.length >> 1] ?? -120;
    const isKept = isSame && Math.abs(median - 10 - this.#range[0]) < 8;
    const low = isKept ? this.#range[0] : 5 * Math.round(median / 5) - 10;
    this.#range = [low, Math.max(low + LEAST_RANGE_DB, 10 * Math.ceil(peakDb / 10), isKept ? this.#range[1] : low)];
  }

  #drawBands() {
    const { ctx, bbox } = this.#plot;
    ctx.save();
    for (const { lowHz, highHz, tone } of this.#trace ? this.#bands : []) {
      const [left, right] = [lowHz, highHz].map((hz) =>
        Math.min(Math.max(this.#plot.valToPos(hz / 1e6, "x", true), bbox.left), bbox.left + bbox.width),
      );
      ctx.fillStyle = tone === "grave" ? "#ff6b6130" : "#ffc23326";
      if (right > left) ctx.fillRect(left - 1, bbox.top, right - left + 2, bbox.height);
    }
    ctx.restore();
  }

  // Each pixel shows the highest of its bins, so that a narrow carrier is not lost on a small screen.
  #drawWaterfall() {
    const { bbox, scales } = this.#plot;
    const canvas = byId("waterfall");
    const width = Math.max(Math.round(bbox.width / uPlot.pxRatio), 1);
    Object.assign(canvas, { width, height: ROWS });
    Object.assign(canvas.style, { width: `${width}px`, marginLeft: `${bbox.left / uPlot.pxRatio}px` });
    if (!this.#trace) return;
    const { low_hz, high_hz, mean } = this.#trace;
    const binAt = (x) => {
      const hz = 1e6 * (scales.x.min + (x / width) * (scales.x.max - scales.x.min));
      return Math.floor(((hz - low_hz) / (high_hz - low_hz)) * mean.length);
    };
    const edges = Array.from({ length: width + 1 }, (_, x) => binAt(x));
    // Peaks of noise lie some 6 dB above the floor, which is 10 dB above the foot of the scale.
    const [darkest, brightest] = [this.#range[0] + 12 - CODE_ZERO_DB, this.#range[1] - 5 - CODE_ZERO_DB];
    const image = new ImageData(width, ROWS);
    this.#rows.forEach((codes, y) => {
      for (let x = 0; x < width; x++) {
        let code = codes[edges[x]];
        for (let bin = edges[x] + 1; bin < edges[x + 1]; bin++) code = Math.max(code, codes[bin]);
        if (!code) continue;
        const colour = COLOURS[Math.min(Math.max(Math.round((255 * (code - darkest)) / (brightest - darkest)), 0), 255)];
        const at = 4 * (y * width + x);
        [image.data[at], image.data[at + 1], image.data[at + 2], image.data[at + 3]] = [colour[0], colour[1], colour[2], 255];
      }
    });
    canvas.getContext("2d").putImageData(image, 0, 0);
  }

  #read() {
    const { cursor, data } = this.#plot;
    const unit = this.#offsetDb == null ? "dBFS/Hz" : "dBm/Hz";
    const tuned = this.#trace?.tuned ?? true;
    let text = `${unit} against MHz${tuned ? "" : " from the tuning"}, and the last 30 s`;
    if (data[3][cursor.idx] != null) {
      const hz = data[0][cursor.idx] * 1e6;
      text = `${frequency(tuned ? { center_hz: hz } : { offset_hz: hz })}: ${data[3][cursor.idx].toFixed(1)} ${unit}`;
    }
    byId("readout").textContent = text;
  }
}
