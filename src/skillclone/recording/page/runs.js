// The kept runs, what to play next, and the button that clones them.

import { byId, element, figure, seconds, tone } from "./dom.js";

export class Runs {
  constructor(setup, send) {
    Object.assign(this, { setup, send, enough: false });
  }

  show({ kept, enough, advice }) {
    const focused = document.activeElement.closest("#runs input")?.name;
    byId("runs").replaceChildren(...kept.map((run) => this.makeRow(run)));
    if (focused) byId("runs").querySelector(`[name="${CSS.escape(focused)}"]`)?.focus();
    byId("advice").textContent = advice;
    byId("advice").className = enough ? "" : "needed";
    this.enough = enough;
  }

  showPhase(phase) {
    byId("learn").disabled = !this.enough || !["ready", "watching"].includes(phase);
  }

  makeRow({ name, steps, outcome, won, reward, ticked, used }) {
    const box = element("input", { type: "checkbox", name, checked: ticked });
    box.onchange = () => this.send({ type: "include", name, included: box.checked });
    const facts = [
      outcome,
      reward !== null && `return ${figure(reward, 1)}`,
      ticked && !used && "not used, as it would outrank whole runs",
    ];
    const label = element(
      "label",
      { className: used ? "" : "unused", title: "Untick to leave it out of the clone" },
      box,
      element("code", {}, name),
      element("span", { className: "reading" }, seconds(steps, this.setup)),
      element("small", { className: tone(won) }, facts.filter(Boolean).join(", ")),
    );
    return element("li", {}, label);
  }
}
