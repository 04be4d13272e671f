// Zoom and pan for an SVG: by wheel, drag, pinch or keyboard.
const STEP = 1.5;
const MOST_SCALE = 12; // screen pixels for one of the photo's
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Viewer {
  #size = [1, 1];
  #centre = [0, 0]; // in the photo's pixels
  #zoom = 1; // 1 fits the whole photo
  #scale = 1;
  #pointers = new Map();

  constructor(svg, onChange) {
    Object.assign(this, { svg, onChange });
    new ResizeObserver(() => this.#update()).observe(svg.parentElement);
    svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoomBy(STEP ** (-pixels / 100), [event.clientX, event.clientY]);
    }, { passive: false });
    svg.onpointerdown = (event) => {
      if (event.button) return;
      this.#pointers.set(event.pointerId, [event.clientX, event.clientY]);
    };
    addEventListener("pointermove", (event) => this.#drag(event));
    for (const kind of ["pointerup", "pointercancel"]) {
      addEventListener(kind, (event) => this.#pointers.delete(event.pointerId));
    }
    svg.onkeydown = (event) => this.#press(event);
  }

  open(width, height) {
    this.#size = [width, height];
    this.fit();
  }

  fit() {
    this.#zoom = 1;
    this.#update();
  }

  // The screen point `at` stays where it is. By default that is the middle.
  zoomBy(factor, at = this.#middle()) {
    const before = this.#scale;
    this.#zoom *= factor;
    this.#measure();
    const shift = 1 / before - 1 / this.#scale;
    this.#centre = this.#middle().map((middle, axis) => this.#centre[axis] + (at[axis] - middle) * shift);
    this.#update();
  }

  // Move a shape of the SVG into view, if it is not there.
  reveal(shape) {
    const [own, view] = [shape, this.svg].map((part) => part.getBoundingClientRect());
    if (own.left >= view.left && own.right <= view.right && own.top >= view.top && own.bottom <= view.bottom) return;
    const { x, y, width, height } = shape.getBBox();
    this.#centre = [x + width / 2, y + height / 2];
    this.#update();
  }

  #middle() {
    const { x, y, width, height } = this.svg.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  }

  #panBy(offset) {
    this.#centre = this.#centre.map((value, axis) => value - offset[axis] / this.#scale);
    this.#update();
  }

  #drag({ pointerId, clientX: x, clientY: y }) {
    const before = this.#pointers.get(pointerId);
    if (!before) return;
    const [, other] = [...this.#pointers].find(([id]) => id !== pointerId) ?? [];
    this.#pointers.set(pointerId, [x, y]);
    if (!other) return this.#panBy([x - before[0], y - before[1]]);
    const distance = ([left, top]) => Math.hypot(left - other[0], top - other[1]) || 1;
    this.zoomBy(distance([x, y]) / distance(before), other);
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) this.#panBy(ARROWS[event.key].map((sign) => 60 * sign));
    else if (event.key === "+" || event.key === "=") this.zoomBy(STEP);
    else if (event.key === "-") this.zoomBy(1 / STEP);
    else return;
    event.preventDefault();
  }

  // Sets the scale, and returns the size of the view in the photo's pixels.
  #measure() {
    const { width, height } = this.svg.getBoundingClientRect();
    const fitting = Math.min(width / this.#size[0], height / this.#size[1]) || 1;
    this.#zoom = clamp(this.#zoom, 1, Math.max(MOST_SCALE / fitting, 1));
    this.#scale = fitting * this.#zoom;
    return [width / this.#scale, height / this.#scale];
  }

  #update() {
    const view = this.#measure();
    this.#centre = this.#size.map((side, axis) => {
      const margin = Math.min(view[axis], side) / 2;
      return clamp(this.#centre[axis], margin, side - margin);
    });
    const corner = this.#centre.map((value, axis) => value - view[axis] / 2);
    this.svg.setAttribute("viewBox", [...corner, ...view].join(" "));
    this.onChange();
  }
}
