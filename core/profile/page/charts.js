// The page's drawings. Names from the model enter the page only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const short = (value) => String(Number(value.toPrecision(3)));

function fill(node, parent, attributes, text) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return parent.appendChild(node);
}

const add = (parent, tag, attributes = {}, text) =>
  fill(document.createElement(tag), parent, attributes, text);
const draw = (parent, tag, attributes, text) =>
  fill(document.createElementNS(parent.namespaceURI, tag), parent, attributes, text);

function explain(node, text) {
  const tip = byId("tip");
  node.onpointermove = (event) => {
    tip.textContent = text();
    tip.hidden = false;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
  };
  node.onpointerleave = () => (tip.hidden = true);
}

// Empties a drawing and returns its width.
function clear(svg, height) {
  svg.replaceChildren();
  svg.style.height = `${height}px`;
  return svg.getBoundingClientRect().width;
}

const linear = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);

function ticks(low, high, wanted) {
  if (!(high > low)) return [];
  const power = 10 ** Math.floor(Math.log10((high - low) / wanted));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= wanted * 1.001);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toPrecision(10)));
}

function verticalRule(svg, x, top, bottom, label) {
  draw(svg, "line", { class: "grid", x1: x, x2: x, y1: top, y2: bottom });
  draw(svg, "text", { x, y: bottom + 13, "text-anchor": "middle" }, label);
}

function horizontalRule(svg, y, left, right, label) {
  draw(svg, "line", { class: "grid", x1: left, x2: right, y1: y, y2: y });
  draw(svg, "text", { x: left - 5, y: y + 4, "text-anchor": "end" }, label);
}

// Calls back with the two ends of a horizontal drag.
function onDrag(svg, height, done) {
  svg.onpointerdown = (down) => {
    const at = (event) => event.clientX - svg.getBoundingClientRect().left;
    const ends = (event) => [at(down), at(event)].sort((a, b) => a - b);
    const box = draw(svg, "rect", { class: "selection", height });
    onpointermove = (event) => fill(box, svg, { x: ends(event)[0], width: Math.abs(at(event) - at(down)) });
    onpointerup = (event) => {
      onpointermove = onpointerup = null;
      box.remove();
      if (Math.abs(at(event) - at(down)) > 4) done(...ends(event));
    };
  };
}

// Bars have a lane, a start and an end in ms, a colour, a label and a function that describes them.
function drawTimeline(svg, lanes, bars, length, [low, high] = [0, length]) {
  const [left, pitch] = [70, 26];
  const bottom = lanes.length * pitch + 2;
  const right = clear(svg, bottom + 20) - 24;
  const x = linear(low, high, left, right);
  for (const tick of ticks(low, high, 10)) verticalRule(svg, x(tick), 0, bottom, `${tick} ms`);
  lanes.forEach((name, lane) => draw(svg, "text", { x: 0, y: lane * pitch + 17 }, name));
  const drawnUpTo = lanes.map(() => 0);
  for (const bar of bars) {
    if (bar.end < low || bar.start > high) continue;
    const from = Math.max(x(bar.start), left);
    const width = Math.max(Math.min(x(bar.end), right) - from, 1);
    // Of the many bars that may share a pixel, one is enough.
    if (from + width < drawnUpTo[bar.lane] + 0.5) continue;
    drawnUpTo[bar.lane] = from + width;
    const y = bar.lane * pitch + 2;
    const look = { class: width > 3 ? "event" : "", fill: bar.colour };
    explain(draw(svg, "rect", { x: from, y, width, height: pitch - 4, ...look }), bar.describe);
    if (width > bar.label.length * 6.6 + 6)
      draw(svg, "text", { class: "inside", x: from + 4, y: y + 15 }, bar.label);
  }
  const time = linear(left, right, low, high);
  onDrag(svg, bottom, (from, to) => {
    if (time(to) - time(from) > 1e-5) drawTimeline(svg, lanes, bars, length, [time(from), time(to)]);
  });
  svg.ondblclick = () => drawTimeline(svg, lanes, bars, length);
}

// Dots have an intensity in FLOP a byte, a rate in GFLOP/s, a weight from 0 to 1, a colour and a description.
function drawRoofline(svg, { gflops, gigabytes_per_second: bandwidth }, dots) {
  const [left, top, bottom] = [52, 8, 296];
  const right = clear(svg, bottom + 34) - 14;
  const ridge = gflops / bandwidth;
  const decades = (values) => [
    Math.floor(Math.log10(values.reduce((a, b) => Math.min(a, b)))),
    Math.ceil(Math.log10(values.reduce((a, b) => Math.max(a, b)))),
  ];
  const [x0, x1] = decades([ridge / 4, ridge * 4, ...dots.map((dot) => dot.intensity)]);
  const [y0, y1] = decades([bandwidth * 10 ** x0, gflops * 1.5, ...dots.map((dot) => dot.rate)]);
  const x = (value) => linear(x0, x1, left, right)(Math.log10(value));
  const y = (value) => linear(y0, y1, bottom, top)(Math.log10(value));
  for (let power = x0; power <= x1; ++power)
    verticalRule(svg, x(10 ** power), top, bottom, short(10 ** power));
  for (let power = y0; power <= y1; ++power)
    horizontalRule(svg, y(10 ** power), left, right, short(10 ** power));
  const centred = { "text-anchor": "middle" };
  draw(svg, "text", { x: (left + right) / 2, y: bottom + 29, ...centred }, "FLOP per byte");
  draw(svg, "text", { transform: `translate(10 ${bottom / 2}) rotate(-90)`, ...centred }, "GFLOP/s");

  const [foot, roof] = [y(bandwidth * 10 ** x0), y(gflops)];
  draw(svg, "path", { class: "roof", d: `M${left} ${foot} L${x(ridge)} ${roof} H${right}` });
  draw(svg, "text", { x: right - 4, y: roof - 6, "text-anchor": "end" }, `${short(gflops)} GFLOP/s`);
  const slope = (Math.atan2(roof - foot, x(ridge) - left) * 180) / Math.PI;
  const transform = `translate(${(left + x(ridge)) / 2} ${(foot + roof) / 2}) rotate(${slope})`;
  draw(svg, "text", { transform, y: -6, ...centred }, `${short(bandwidth)} GB/s`);
  for (const dot of dots) {
    const place = { cx: x(dot.intensity), cy: y(dot.rate), r: Math.max(3, 26 * Math.sqrt(dot.weight)) };
    explain(draw(svg, "circle", { ...place, fill: dot.colour, "fill-opacity": 0.75 }), dot.describe);
  }
}

// Each series has a name, a colour and steps of [ms, MB].
function drawMemory(svg, series, length) {
  const [left, top, bottom] = [36, 16, 122];
  const right = clear(svg, bottom + 28) - 24;
  const peakOf = (steps) => steps.reduce((most, [, size]) => Math.max(most, size), 0);
  const peak = Math.max(...series.map(({ steps }) => peakOf(steps)));
  const [x, y] = [linear(0, length, left, right), linear(0, peak, bottom, top)];
  for (const tick of ticks(0, length, 4)) verticalRule(svg, x(tick), top, bottom, `${tick} ms`);
  for (const tick of ticks(0, peak, 4)) horizontalRule(svg, y(tick), left, right, tick);
  for (const { name, colour, steps } of series) {
    const path = steps.filter(([time]) => time <= length).map(([time, size]) => `H${x(time)} V${y(size)}`);
    const d = `M${left} ${bottom} ${path.join(" ")} H${right} V${bottom}`;
    draw(svg, "path", { d, stroke: colour, fill: colour, "fill-opacity": 0.18 });
    const label = `${name}, peak ${short(peakOf(steps))}`;
    draw(svg, "text", { x: right, y: y(peakOf(steps)) - 4, "text-anchor": "end" }, label);
  }
}
