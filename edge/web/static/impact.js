// The trace around an impact.
"use strict";

drawWhenSeen(".impact-trace", (figure, trace) => {
  mountChart(figure.querySelector(".chart"), () => ({
    height: preferences.isPaper() ? 130 : 200,
    data: [trace.time_s, trace.x_g, trace.y_g, trace.z_g],
    scales: { x: { time: false } },
    series: [{}, line("series"), line("second-series", { dash: [5, 2] }), line("normal", { dash: [2, 2] })],
    axes: [axis({ size: 24, space: 50, values: (_, ticks) => ticks.map((s) => `${s} s`) }), axis({ size: 42 })],
    cursor: { y: false, points: { show: false } },
  }));
});
