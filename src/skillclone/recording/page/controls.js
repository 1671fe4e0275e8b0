// The keys and levers. They only say what is held: the server decides what the plant receives.

import { byId, element, figure } from "./dom.js";

const ARROWS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

export class Controls {
  constructor(descriptions, send) {
    this.controls = descriptions.map(
      (each, control) => new Control(each, (value) => send({ type: "hold", control, value })),
    );
    byId("controls").replaceChildren(...this.controls.map((control) => control.card));
    const keys = this.controls.flatMap((control) => control.keys);
    const find = (event) => keys.find((key) => key.code && key.code === event.code);
    addEventListener("keydown", (event) => {
      const key = find(event);
      if (!key || !isLive() || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      if (!event.repeat) key.press();
    });
    addEventListener("keyup", (event) => find(event)?.release());
    addEventListener("blur", () => this.releaseAll());
  }

  releaseAll() {
    this.controls.forEach((control) => control.letGo());
  }

  show(actions) {
    this.controls.forEach((control, index) => control.show(actions[index]));
  }
}

class Control {
  constructor({ actuator, keys, rest }, hold) {
    Object.assign(this, { actuator, hold, pressed: [] });
    this.keys = keys.map((key) => this.makeKey(key));
    this.value = element("output");
    const parts = this.keys.map((key) => key.button);
    const reach = [rest ?? actuator.start, ...keys.map((key) => key.value)];
    if (!actuator.levels.length) parts.splice(1, 0, this.makeLever(reach));
    this.card = element(
      "div",
      { className: "card control" },
      element("h2", {}, actuator.name, this.value),
      element("div", { className: "keys" }, ...parts),
    );
  }

  // Of several keys held at once, the latest counts.
  makeKey({ code, label, value }) {
    const cap = ARROWS[code] ?? code.replace(/^(Key|Digit)/, "");
    const button = element("button", { className: "key", tabIndex: -1 });
    button.append(element("b", {}, cap || "•"), label);
    const set = (down) => {
      if (down === this.pressed.includes(button)) return;
      this.pressed = down ? [...this.pressed, button] : this.pressed.filter((b) => b !== button);
      button.classList.toggle("down", down);
      this.hold(this.keys.find((key) => key.button === this.pressed.at(-1))?.value ?? null);
    };
    const key = { code, value, button, press: () => set(true), release: () => set(false) };
    whileHeld(button, key.press, key.release);
    return key;
  }

  makeLever(values) {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const knob = element("i");
    const lever = element("div", { className: "lever", title: "Drag for fine control" }, knob);
    const drag = (event) => {
      if (!this.dragged) return;
      const { left, width } = lever.getBoundingClientRect();
      const share = Math.min(Math.max((event.clientX - left) / width, 0), 1);
      this.hold(Number((low + share * (high - low)).toPrecision(6)));
    };
    const grab = (event) => {
      this.dragged = true;
      drag(event);
    };
    whileHeld(lever, grab, () => this.letGo());
    lever.onpointermove = drag;
    this.placeKnob = (value) => (knob.style.left = `${(100 * (value - low)) / (high - low)}%`);
    return lever;
  }

  letGo() {
    this.keys.forEach((key) => key.release());
    if (this.dragged) this.hold(null);
    this.dragged = false;
  }

  show(value) {
    const { labels, levels, unit } = this.actuator;
    this.value.textContent = labels[value] ?? `${levels.length ? value : figure(value, 1)} ${unit}`;
    this.placeKnob?.(value);
  }
}

function isLive() {
  return !byId("controls").hidden && document.body.dataset.phase !== "stopped";
}

function whileHeld(target, press, release) {
  target.onpointerdown = (event) => {
    event.preventDefault(); // a focused key would take the space bar
    target.setPointerCapture(event.pointerId);
    press(event);
  };
  target.onpointerup = target.onpointercancel = release;
  target.oncontextmenu = (event) => event.preventDefault(); // a long touch is a held key
}
