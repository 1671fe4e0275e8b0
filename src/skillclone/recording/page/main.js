// Joins the page to the server. Each frame asks for news, unless the last answer is still due.

import { Controls } from "./controls.js";
import { Panels, complain } from "./panels.js";
import { Stage } from "./stage.js";

const RETRY_MILLISECONDS = 1000;

const stage = new Stage(document.querySelector("canvas"));
let socket, setup, panels, controls, waiting, pace;

function send(request) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(request));
}

function connect() {
  socket = new WebSocket(`ws://${location.host}/session`);
  waiting = true;
  socket.onopen = () => (waiting = false);
  socket.onmessage = (event) => hear(JSON.parse(event.data)).finally(() => (waiting = false));
  socket.onclose = () => {
    complain("The recorder has stopped. Your kept runs are saved.");
    setTimeout(connect, RETRY_MILLISECONDS);
  };
}

async function hear(news) {
  if (news.setup && setup) return location.reload(); // it may be another recorder by now
  if (news.setup) {
    setup = news.setup;
    panels = new Panels(setup, send);
    controls = new Controls(setup.controls, send);
    document.querySelector("main").hidden = false;
  }
  if (news.clone) panels.showClone(news.clone);
  if (news.status) {
    pace = news.status.pace;
    panels.showStatus(news.status);
  }
  if (news.scene) {
    panels.showScene(news.scene);
    controls.show(news.scene.actions);
    await stage.show(news.scene, news.scene.step ? setup.step_seconds / pace : 0);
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
// A button that was clicked must not keep the focus, or it would take Space and Enter.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("keydown", (event) => {
  const button = document.querySelector(`[data-key="${CSS.escape(event.code)}"]:not([hidden])`);
  if (!button || (event.code !== "Escape" && event.target.matches("button, a"))) return;
  event.preventDefault();
  if (!event.repeat) button.click();
});

connect();
frame();
