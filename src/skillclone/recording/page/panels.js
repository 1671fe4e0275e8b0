// Everything around the stage: gauges, speeds, sliders, remarks and the clone's rules.

import { byId, element, figure, fillList, seconds, tone } from "./dom.js";

const MOST_GAUGES = 12;
const FIRST_REASONS = 3;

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

  showScene({ step, values, errors, reward, ghost, hold, stage }) {
    const { steps, step_seconds } = this.setup;
    const times = `${(step * step_seconds).toFixed(1)} of ${(steps * step_seconds).toFixed(0)} s`;
    byId("time").textContent = reward === null ? times : `${times}, return ${figure(reward, 1)}`;
    byId("elapsed").style.width = `${(100 * step) / steps}%`;
    byId("ghost-legend").hidden = !ghost;
    byId("clone-stage").textContent = stage;
    this.gauges.forEach((show, index) => show(values[index], errors[index]));
    byId("hold").hidden = !hold;
    if (hold) this.showHold(...hold);
  }

  // `held` is null while any gauge is out of its band.
  showHold(held, needed) {
    const done = held !== null && held >= needed;
    const left = seconds(needed - (held ?? 0), this.setup);
    const wanted = held === null ? "Turn every gauge green, then hold." : `Hold ${left} more.`;
    byId("hold-text").textContent = done ? "Held long enough. You can finish." : wanted;
    byId("hold").className = done ? "won" : "";
    byId("held").value = done ? 1 : (held ?? 0) / (needed || 1);
  }

  showStatus({ phase, pace, discarded, complaint, progress, outcome, settings }) {
    const changed = document.body.dataset.phase !== phase;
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
    byId("outcome").className = tone(outcome?.won);
    byId("why").textContent = outcome?.why ?? "";
    byId("discarded").hidden = discarded === null;
    byId("discarded-text").textContent = `Discarded a run of ${seconds(discarded, this.setup)}.`;
    if (progress) [byId("doing").textContent, byId("share").value] = progress;
    // On a small screen, the buttons that start these are far below the picture.
    if (changed && ["learning", "watching"].includes(phase)) scrollTo(0, 0);
    byId("watch").hidden = byId("clone").hidden || phase !== "ready";
  }

  showClone({ rules, strategy, trust, reasons }) {
    byId("clone").hidden = false;
    byId("rules").textContent = rules;
    byId("trust").textContent = byId("trust").className = trust;
    byId("strategy-heading").hidden = !strategy.length;
    fillList("reasons", reasons.slice(0, FIRST_REASONS));
    fillList("more-reasons", reasons.slice(FIRST_REASONS));
    byId("more").hidden = reasons.length <= FIRST_REASONS;
    fillList("strategy", strategy);
  }
}

// The page is loaded afresh once a recorder answers again.
export function showStopped() {
  document.body.dataset.phase = "stopped";
  for (const each of document.querySelectorAll("button, input")) each.disabled = true;
  document.querySelector("a[download]").hidden = true;
  complain("The recorder has stopped. Your kept runs are saved.");
}

function complain(text) {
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
