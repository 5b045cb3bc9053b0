// What all charts share: the page's colours, and following its width, theme and units.
"use strict";

const CHART_FONT = `12px ${getComputedStyle(document.body).fontFamily}`;

// `describe(width)` returns uPlot's options and data. It is called again whenever they would differ.
function mountChart(element, describe) {
  const chart = { plot: null };
  function draw() {
    const width = element.clientWidth;
    const { data, ...options } = describe(width);
    chart.plot?.destroy();
    chart.plot = new uPlot({ width, legend: { show: false }, ...options }, data, element);
  }
  draw();
  new ResizeObserver(() => element.clientWidth !== chart.plot.width && draw()).observe(element);
  addEventListener("preferences", draw);
  return chart;
}

function axis(options = {}) {
  return {
    stroke: preferences.colour("quiet"),
    font: CHART_FONT,
    labelFont: CHART_FONT,
    labelSize: 16,
    size: 36,
    space: 28,
    grid: { stroke: preferences.colour("line"), width: 1 },
    ticks: { show: false },
    ...options,
  };
}

function line(colour, options = {}) {
  return { stroke: preferences.colour(colour), width: 1.5, points: { show: false }, ...options };
}

// Runs `paint` on the chart's canvas in CSS pixels, with functions from values to positions.
function painter(paint) {
  return (plot) => {
    const { ctx, bbox } = plot;
    const scale = uPlot.pxRatio;
    ctx.save();
    ctx.translate(bbox.left, bbox.top);
    ctx.scale(scale, scale);
    Object.assign(ctx, { font: CHART_FONT, textAlign: "center", textBaseline: "middle" });
    ctx.setLineDash([]);
    ctx.lineWidth = 1;
    const [width, height] = [bbox.width / scale, bbox.height / scale];
    ctx.beginPath();
    ctx.rect(0, 0, width, height);
    ctx.clip();
    paint({ ctx, width, height, x: (v) => plot.valToPos(v, "x"), y: (v) => plot.valToPos(v, "y") });
    ctx.restore();
  };
}

// Draws each element that matches when it first nears the screen: a report may hold many trips.
function drawWhenSeen(selector, draw) {
  const waiting = new Set(document.querySelectorAll(selector));
  function drawOnce(element) {
    if (waiting.delete(element)) {
      draw(element, JSON.parse(element.querySelector("script[type='application/json']").text));
    }
  }
  const watcher = new IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.isIntersecting && drawOnce(entry.target)),
    { rootMargin: "1500px" },
  );
  waiting.forEach((element) => watcher.observe(element));
  addEventListener("preferences", () => preferences.isPaper() && waiting.forEach(drawOnce));
  if (preferences.isPaper() || location.hash.startsWith("#t=")) waiting.forEach(drawOnce);
}

// The values between `from` and `to` that are a whole number of steps once `shift` is added.
function multiples(step, from, to, shift = 0) {
  const first = Math.ceil((from + shift) / step);
  const length = Math.floor((to + shift) / step) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step - shift);
}
