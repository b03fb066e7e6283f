// Panning and zooming, by pointer, keyboard and buttons.

import { byId } from "../dom.js";

const ZOOM_STEP = 1.5;
const PAN_PIXELS = 60;
// A shaky click is not a drag.
const DRAG_PIXELS = 4;

/** Wires panel to camera. The view has redraw(), focus(), showAll() and showQuery(). */
export function steer(panel, camera, view) {
  const glide = (move) => () => {
    move();
    view.redraw();
  };
  const jump = (move) => {
    panel.classList.add("steering");
    glide(move)();
    panel.getBoundingClientRect(); // applies the styles while transitions are off
    panel.classList.remove("steering");
  };
  const zoomIn = glide(() => camera.zoom(ZOOM_STEP, view.focus()));
  const zoomOut = glide(() => camera.zoom(1 / ZOOM_STEP, view.focus()));
  const pan = (x, y) => glide(() => camera.pan(x * PAN_PIXELS, y * PAN_PIXELS));
  const keys = {
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: glide(view.showAll),
    ArrowLeft: pan(1, 0),
    ArrowRight: pan(-1, 0),
    ArrowUp: pan(0, 1),
    ArrowDown: pan(0, -1),
  };
  byId("zoom-in").onclick = zoomIn;
  byId("zoom-out").onclick = zoomOut;
  byId("zoom-all").onclick = glide(view.showAll);
  byId("zoom-query").onclick = glide(view.showQuery);

  panel.onkeydown = (event) => {
    if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  panel.onwheel = (event) => {
    // Where the page scrolls, the wheel is left to do that.
    if (!event.ctrlKey && document.documentElement.scrollHeight > innerHeight) return;
    event.preventDefault();
    const { left, top } = panel.getBoundingClientRect();
    jump(() => camera.zoom(ZOOM_STEP ** (-event.deltaY / 200), [event.clientX - left, event.clientY - top]));
  };

  let last = null;
  panel.onpointerdown = (event) => {
    last = event;
  };
  panel.onpointermove = (event) => {
    if (!last || event.buttons !== 1) return;
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    if (!panel.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < DRAG_PIXELS) return;
    panel.setPointerCapture(event.pointerId);
    last = event;
    jump(() => camera.pan(dx, dy));
  };
  panel.onpointerup = panel.onpointercancel = () => {
    last = null;
  };
}
