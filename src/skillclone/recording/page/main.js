// Joins the page to the server. Each frame asks for news, unless the last answer is still due.

import { Controls } from "./controls.js";
import { Panels, showStopped } from "./panels.js";
import { Runs } from "./runs.js";
import { Stage } from "./stage.js";

const RETRY_MILLISECONDS = 1000;
const TAKES_KEYS = "button, a, summary, [type=checkbox]";

const stage = new Stage(document.querySelector("canvas"));
let socket, setup, panels, controls, runs, waiting, status;

function send(request) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(request));
}

function connect() {
  socket = new WebSocket(`ws://${location.host}/session`);
  waiting = true;
  socket.onopen = () => (waiting = false);
  socket.onmessage = (event) => hear(JSON.parse(event.data)).finally(() => (waiting = false));
  socket.onclose = () => {
    controls?.releaseAll();
    showStopped();
    setTimeout(connect, RETRY_MILLISECONDS);
  };
}

async function hear(news) {
  if (news.setup && setup) return location.reload(); // it may be another recorder by now
  if (news.setup) {
    setup = news.setup;
    panels = new Panels(setup, send);
    controls = new Controls(setup.controls, send);
    runs = new Runs(setup, send);
    document.querySelector("main").hidden = false;
  }
  if (news.clone) panels.showClone(news.clone);
  if (news.status) {
    // Each run has new hands on the server, so a key held from before would be lit and do nothing.
    if (![status?.phase, "playing"].includes(news.status.phase)) controls.releaseAll();
    status = news.status;
    panels.showStatus(status);
  }
  if (news.runs) runs.show(news.runs);
  if (status) runs.showPhase(status.phase);
  if (news.scene) {
    panels.showScene(news.scene);
    controls.show(news.scene.actions);
    await stage.show(news.scene, news.scene.step ? setup.step_seconds / status.pace : 0);
  }
}

function frame() {
  requestAnimationFrame(frame);
  if (!waiting) {
    waiting = true;
    send({ type: "look" });
  }
  stage.paint();
}

for (const button of document.querySelectorAll("[data-press]")) {
  button.onclick = () => send({ type: "press", button: button.dataset.press });
}
// What was clicked must not keep the focus, or it would take Space and Enter.
addEventListener("click", (event) => {
  if (event.detail && document.activeElement.matches(TAKES_KEYS)) document.activeElement.blur();
});
addEventListener("keydown", (event) => {
  const button = document.querySelector(`[data-key="${CSS.escape(event.code)}"]:not([hidden])`);
  if (event.code !== "Escape" && event.target.matches(TAKES_KEYS)) return;
  if (button || event.code === "Space") event.preventDefault();
  if (!event.repeat) button?.click();
});

connect();
frame();
