// Everything around the stage: gauges, speeds, sliders, kept runs and the clone's rules.

import { byId, element, figure, fillList } from "./dom.js";

const MOST_GAUGES = 12;
const GOOD_RUN_COUNT = 3;

export class Panels {
  constructor(setup, send) {
    this.setup = setup;
    document.title = `${setup.name} · skillclone`;
    for (const id of ["name", "task", "folder"]) byId(id).textContent = setup[id];
    this.gauges = setup.states.slice(0, MOST_GAUGES).map(makeGauge);
    this.paces = setup.paces.map((pace) =>
      element("button", { onclick: () => send({ type: "pace", pace }) }, `${pace}×`),
    );
    byId("paces").append(...this.paces);
    this.sliders = Object.entries(setup.sliders).map((entry) => makeSlider(...entry, send));
    if (!this.sliders.length) byId("trial").remove();
  }

  showScene({ step, values, errors, reward, ghost }) {
    const { steps, step_seconds } = this.setup;
    const times = `${(step * step_seconds).toFixed(1)} of ${(steps * step_seconds).toFixed(0)} s`;
    byId("time").textContent = reward === null ? times : `${times}, return ${figure(reward, 1)}`;
    byId("elapsed").style.width = `${(100 * step) / steps}%`;
    byId("ghost-legend").hidden = !ghost;
    this.gauges.forEach((show, index) => show(values[index], errors[index]));
  }

  showStatus({ phase, pace, runs, complaint, progress, outcome, settings }) {
    document.body.dataset.phase = phase;
    for (const part of document.querySelectorAll("[data-in]")) {
      part.hidden = !part.dataset.in.includes(phase);
    }
    for (const stop of byId("journey").children) {
      stop.ariaCurrent = stop.dataset.current.includes(phase) ? "step" : null;
    }
    this.paces.forEach((button, index) => (button.ariaPressed = this.setup.paces[index] === pace));
    this.sliders.forEach((show) => show(settings));
    complain(complaint);
    byId("outcome").textContent = outcome?.text ?? "";
    byId("outcome").className = outcome?.won ? "won" : "";
    if (progress) [byId("doing").textContent, byId("share").value] = progress;
    fillList("runs", runs);
    byId("advice").textContent =
      runs.length < GOOD_RUN_COUNT ? "One run is enough to try. A few give it more to go on." : "";
    byId("learn").disabled = !runs.length || !["ready", "watching"].includes(phase);
    byId("watch").hidden = byId("clone").hidden || phase !== "ready";
  }

  showClone({ rules, strategy, trust, reasons }) {
    byId("clone").hidden = false;
    byId("rules").textContent = rules;
    byId("trust").textContent = byId("trust").className = trust;
    byId("strategy-heading").hidden = !strategy.length;
    fillList("reasons", reasons);
    fillList("strategy", strategy);
  }
}

export function complain(text) {
  Object.assign(byId("complaint"), { textContent: text, hidden: !text });
}

// The needle moves in proportion near the goal, and ever less far from it.
function makeGauge({ name, unit, tolerance }) {
  const [needle, reading] = [element("i"), element("span", { className: "reading" })];
  const dial = element("span", { className: tolerance ? "dial" : "" }, needle);
  const row = element("div", { className: "gauge" }, element("span", {}, name), dial, reading);
  byId("gauges").append(row);
  return (value, error) => {
    reading.textContent = `${figure(value)} ${unit}`;
    if (!tolerance) return;
    const off = error / tolerance;
    needle.style.left = `${50 + (50 * off) / (Math.abs(off) + 4)}%`;
    row.classList.toggle("met", Math.abs(off) <= 1);
  };
}

function makeSlider(name, [min, max], send) {
  const reading = element("span", { className: "reading" });
  const input = element("input", { type: "range", name, min, max, step: (max - min) / 80 });
  input.oninput = () => send({ type: "move", name, value: input.valueAsNumber });
  const label = element("span", {}, name);
  byId("sliders").append(element("label", { className: "gauge" }, label, input, reading));
  return (settings) => {
    if (!input.matches(":active")) input.value = settings[name];
    reading.textContent = figure(settings[name]);
  };
}
