// Each driver's score and events, week by week. All drivers' charts have the same scales.
"use strict";

drawWhenSeen(".trend", (panel, weeks) => {
  const weekly = (values, range, series) => ({
    height: 156,
    data: [[...weeks.week.keys()], values],
    series: [{}, series],
    padding: [10, 8, 0, 0],
    scales: { x: { time: false, range: [-0.6, values.length - 0.4] }, y: { range } },
    axes: [
      axis({
        size: 24,
        space: 56,
        incrs: [1, 2, 3, 4, 8, 13],
        grid: { show: false },
        values: (_, ticks) => ticks.map((i) => weeks.week[i]),
      }),
      axis({ space: 22 }),
    ],
    cursor: { show: false },
  });

  mountChart(panel.querySelector(".weekly-score"), () => {
    const points = { show: true, size: 6, fill: preferences.colour("accent") };
    const range = [Math.min(Math.floor(weeks.lowest_score / 10) * 10, 80), 100];
    return weekly(weeks.score, range, line("accent", { width: 2, points }));
  });
  mountChart(panel.querySelector(".weekly-events"), () => {
    const { perKm } = preferences.units();
    const rates = weeks.event_per_100_km.map((rate) => (rate === null ? rate : rate / perKm));
    const bars = { fill: preferences.colour("second-series"), paths: uPlot.paths.bars({ size: [0.7] }) };
    return weekly(rates, [0, Math.max((weeks.most_events / perKm) * 1.1, 2)], line("second-series", bars));
  });
});
