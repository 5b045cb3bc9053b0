// The g-g plot, as the driver sits: speeding up is up, and a left turn is left.
"use strict";

function gripChart(width, trip) {
  const seconds = [...trip.long_g.keys()].filter((i) => trip.long_g[i] !== null && trip.lat_g[i] !== null);
  const strongest = seconds.reduce((g, i) => Math.max(g, Math.hypot(trip.long_g[i], trip.lat_g[i])), 0);
  const step = strongest > 1.2 ? 0.5 : 0.2;
  const outer = Math.max(Math.ceil(strongest / step), 2) * step;
  const range = [-outer * 1.2, outer * 1.2];

  function paint({ ctx, x, y }) {
    ctx.strokeStyle = preferences.colour("line");
    ctx.stroke(new Path2D(`M${x(-outer)} ${y(0)}H${x(outer)}M${x(0)} ${y(-outer)}V${y(outer)}`));
    ctx.fillStyle = preferences.colour("quiet");
    for (const g of multiples(step, step / 2, outer + step / 2)) {
      ctx.beginPath();
      ctx.arc(x(0), y(0), x(g) - x(0), 0, 2 * Math.PI);
      ctx.stroke();
      ctx.fillText(`${g.toFixed(1)} g`, x(g * 0.71), y(g * 0.71));
    }
    ctx.fillText("speeding up", x(0), y(outer * 1.1));
    ctx.fillText("braking", x(0), y(-outer * 1.1));
    for (const [words, side] of [["left turn", -1], ["right turn", 1]]) {
      ctx.save();
      ctx.translate(x(side * outer * 1.1), y(0));
      ctx.rotate((side * Math.PI) / 2);
      ctx.fillText(words, 0, 0);
      ctx.restore();
    }
    ctx.fillStyle = preferences.colour("normal");
    const taken = new Set(); // a dot for each pixel is enough, however long the trip
    for (const i of seconds) {
      const [left, top] = [x(-trip.lat_g[i]), y(trip.long_g[i])];
      const pixel = Math.round(left) * 10_000 + Math.round(top);
      if (taken.has(pixel)) continue;
      taken.add(pixel);
      // The crowded middle is faint, so that the few hard moments stand out.
      ctx.globalAlpha = Math.min(0.25 + 2 * Math.hypot(trip.long_g[i], trip.lat_g[i]), 1);
      ctx.beginPath();
      ctx.arc(left, top, 2.4, 0, 2 * Math.PI);
      ctx.fill();
    }
  }

  return {
    height: width,
    data: [range, [null, null]],
    series: [{}, {}],
    scales: { x: { time: false, range }, y: { range } },
    axes: [{ show: false }, { show: false }],
    cursor: { show: false },
    hooks: { draw: [painter(paint)] },
  };
}
