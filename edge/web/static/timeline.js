// Speed and acceleration over time. Both charts show one span of the trip and one chosen second.
"use strict";

const SHORTEST_SPAN_S = 10;

// `choose(index)` is called with the second under the pointer. `clock` writes a time.
function mountTimeline(card, trip, choose, clock) {
  const hasG = [trip.long_g, trip.lat_g].some((values) => values.some((g) => g !== null));
  const whole = { min: Math.min(trip.time_s[0], 0), max: trip.time_s.at(-1) };
  const charts = [];
  let span = whole;
  let chosenS = null;

  // Shows `length` seconds, with the time `anchorS` at the fraction `across` of the width.
  function zoom(length, anchorS, across = 0.5) {
    length = Math.min(Math.max(length, SHORTEST_SPAN_S), whole.max - whole.min);
    const min = Math.min(Math.max(anchorS - across * length, whole.min), whole.max - length);
    span = { min, max: min + length };
    for (const { plot } of charts) plot.setScale("x", span);
  }

  function placeMarker(plot) {
    const marker = plot.over.querySelector(".marker");
    marker.hidden = chosenS === null || chosenS < span.min || chosenS > span.max;
    marker.style.left = `${(100 * (chosenS - span.min)) / (span.max - span.min)}%`;
  }

  // A mouse or one finger moves through the trip, and two fingers pinch to zoom.
  function listen(plot) {
    const { over } = plot;
    const across = (clientX) => (clientX - over.getBoundingClientRect().left) / over.clientWidth;
    const timeAt = (clientX) => span.min + Math.min(Math.max(across(clientX), 0), 1) * (span.max - span.min);
    const point = ({ clientX }) => choose(plot.valToIdx(timeAt(clientX)));
    const between = ([a, b]) => ({ middle: (a.clientX + b.clientX) / 2, apart: Math.abs(a.clientX - b.clientX) + 1 });
    let start, pinch, isSliding;
    function touchStart({ touches }) {
      if (touches.length === 1) [start, pinch, isSliding] = [touches[0], null, null];
      else pinch = { apart: between(touches).apart, length: span.max - span.min, anchorS: timeAt(between(touches).middle) };
    }
    function touchMove(event) {
      const [finger, ...others] = event.touches;
      isSliding ??= !pinch && Math.abs(finger.clientX - start.clientX) >= Math.abs(finger.clientY - start.clientY);
      if (!(pinch || isSliding)) return; // it scrolls the page
      if (event.cancelable) event.preventDefault();
      if (!pinch) return point(finger);
      if (!others.length) return;
      const { middle, apart } = between(event.touches);
      zoom((pinch.length * pinch.apart) / apart, pinch.anchorS, across(middle));
    }
    over.append(Object.assign(document.createElement("div"), { className: "marker", hidden: true }));
    over.addEventListener("mousemove", point);
    over.addEventListener("dblclick", () => zoom(Infinity, 0));
    over.addEventListener("touchstart", touchStart, { passive: true });
    over.addEventListener("touchmove", touchMove, { passive: false });
  }

  function zoomToSelection(plot) {
    const { left, width } = plot.select;
    const [from, to] = [left, left + width].map((position) => plot.posToVal(position, "x"));
    if (width > 4) zoom(to - from, from, 0);
    plot.setSelect({ width: 0, height: 0 }, false);
  }

  function timeChart({ height, series, values, range, paint, timeAxis }) {
    return {
      height,
      series: [{}, ...series],
      data: [trip.time_s, ...values],
      padding: [6, 22, 0, 0],
      scales: { x: { time: false, range: () => [span.min, span.max] }, y: { range } },
      axes: [
        axis({
          size: timeAxis ? 24 : 6,
          space: 70,
          incrs: [1, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200],
          splits: (_, __, from, to, step) => multiples(step, from, to, trip.clock_s ?? 0),
          values: (_, ticks, __, ___, step) => ticks.map((s) => (timeAxis ? clock(s, step < 60 ? 8 : 5) : "")),
        }),
        axis({ size: 42, ...(timeAxis && !hasG && { splits: [] }) }),
      ],
      cursor: { x: false, y: false, points: { show: false }, drag: { setScale: false } },
      hooks: { init: [listen], drawClear: [painter(paint)], draw: [placeMarker], setSelect: [zoomToSelection] },
    };
  }

  // Bands behind the speed: solid for aggressive, striped for inattentive, and grey without GPS.
  function paintBands({ ctx, x, height }) {
    function band(colour, left, right) {
      ctx.fillStyle = ctx.strokeStyle = preferences.colour(colour);
      ctx.globalAlpha = 0.16;
      ctx.fillRect(left, 0, right - left, height);
      ctx.globalAlpha = 1;
    }
    for (const { style, first, end } of trip.stretches) {
      if (style === "normal" || style === "unknown") continue;
      const [left, right] = [x(trip.time_s[first] - 1), x(trip.time_s[end - 1])];
      band(style, left, right);
      ctx.lineWidth = 5;
      ctx.setLineDash(style === "inattentive" ? [7, 4] : []);
      ctx.stroke(new Path2D(`M${left} 2.5H${right}`));
    }
    for (const { before, after } of trip.gaps) {
      const [left, right] = [x(trip.time_s[before] ?? whole.min), x(trip.time_s[after] ?? whole.max)];
      band("quiet", left, right);
      if (right - left > 44) ctx.fillText("no GPS", (left + right) / 2, height - 8);
    }
  }

  function paintIncidents({ ctx, x }) {
    ctx.fillStyle = preferences.colour("text");
    ctx.font = `bold ${CHART_FONT}`;
    let free = -Infinity;
    for (const incident of trip.incidents) {
      const at = x(incident.time_s);
      if (at < free) continue; // overprinted letters cannot be read; zooming in shows the rest
      ctx.fillText(incident.letter, at, 7);
      free = at + 10;
    }
  }

  charts.push(
    mountChart(card.querySelector(".speed"), () =>
      timeChart({
        height: 118,
        series: [line("normal", { width: 2 })],
        values: [trip.speed_mps.map((v) => (v === null ? v : v * preferences.units().perMps))],
        range: (_, __, top) => [0, Math.max(top * 1.15, 10)],
        paint: paintBands,
      }),
    ),
    mountChart(card.querySelector(".acceleration"), () =>
      timeChart({
        height: hasG ? 150 : 50, // without g, just times and incidents
        series: [line("second-series", { dash: [5, 2] }), line("series", { width: 1.2 })],
        values: [trip.lat_g, trip.long_g],
        range: (_, low, high) => [Math.min(low * 1.1, -0.3), Math.max(high * 1.4, 0.4)],
        paint: paintIncidents,
        timeAxis: true,
      }),
    ),
  );
  for (const button of card.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => {
      zoom((span.max - span.min) / button.dataset.zoom, chosenS ?? (span.min + span.max) / 2);
    });
  }

  return {
    show(timeS) {
      chosenS = timeS;
      if (timeS < span.min || timeS > span.max) zoom(span.max - span.min, timeS);
      for (const { plot } of charts) placeMarker(plot);
    },
  };
}
