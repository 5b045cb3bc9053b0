// A trip's page. The route, the charts, the slider and the list all show the same second.
"use strict";

drawWhenSeen(".trip-grid.drawn", (article, trip) => {
  const find = (selector) => article.querySelector(selector);
  const slider = find("input[type='range']");
  const buttons = [...article.querySelectorAll(".moments li button")];
  const clock = (seconds, length = 8) =>
    trip.clock_s === null
      ? elapsed(seconds)
      : new Date((trip.clock_s + seconds + 1e-6) * 1000).toISOString().slice(11, 11 + length);
  let chosen = { index: 0 };

  // With an `incident`, the time, speed and g are its own, as they are listed.
  function choose(index, incident) {
    chosen = { index, incident };
    slider.value = index;
    route.show(index, incident);
    timeline.show(incident?.time_s ?? trip.time_s[index]);
    describe();
  }

  function describe() {
    const { index: i, incident } = chosen;
    const units = preferences.units();
    const { style } = trip.stretches.find(({ end }) => i < end);
    const known = (value, words) => (value === null ? [] : [words(value)]);
    const speed = (mps) => `${Math.round(mps * units.perMps)} ${units.speed}`;
    const means = [
      ...known(trip.long_g[i], (g) => `${Math.abs(g).toFixed(2)} g ${g < 0 ? "braking" : "forward"}`),
      ...known(trip.lat_g[i], (g) => `${Math.abs(g).toFixed(2)} g ${g < 0 ? "right" : "left"}`),
    ];
    const peak = incident?.top_mps ? speed(incident.top_mps) : incident?.peak_g && `${incident.peak_g.toFixed(2)} g`;
    const text = [
      clock(incident?.time_s ?? trip.time_s[i]),
      ...known(incident?.speed_mps ?? trip.speed_mps[i], speed),
      ...(peak ? [`${peak} at its peak`] : means),
      style === "unknown" ? "style unknown" : style,
      ...(isInGap(trip, i) ? ["no GPS: a rough place"] : []),
    ].join(" · ");
    find(".readout").textContent = text;
    slider.setAttribute("aria-valuetext", text);
  }

  function chooseIncident(incident) {
    const button = buttons[trip.incidents.indexOf(incident)];
    for (const each of buttons) each.setAttribute("aria-current", each === button);
    find(".chosen > div").replaceChildren(...button.cloneNode(true).children);
    choose(incident.index, incident);
    scrollWithin(find(".moments ol"), button);
    revealChosen();
  }

  function revealChosen() {
    const chart = find(".timeline[open] .chart:not([hidden])");
    const parts = [find(".map"), find(".chosen"), chart].filter((part) => part?.offsetHeight);
    if (parts.length) reveal(parts[0], parts.at(-1));
  }

  function step(by) {
    const at = buttons.findIndex((button) => button.getAttribute("aria-current") === "true");
    chooseIncident(trip.incidents.at(at < 0 ? Math.min(by, 0) : (at + by) % buttons.length));
  }

  // A link to #t=125.3 opens the trip that many seconds in.
  function followLink() {
    const timeS = parseFloat(new URLSearchParams(location.hash.slice(1)).get("t"));
    const nearest = (times) => times.reduce((best, t, i) => (Math.abs(t - timeS) < Math.abs(times[best] - timeS) ? i : best), 0);
    const incident = trip.incidents[nearest(trip.incidents.map(({ time_s }) => time_s))];
    if (Math.abs(incident?.time_s - timeS) < 0.5) chooseIncident(incident);
    else if (!Number.isNaN(timeS)) {
      find(".timeline").open = true; // only its readout tells of a second without an incident
      choose(nearest(trip.time_s));
      revealChosen();
    }
  }

  if (matchMedia("(min-width: 821px)").matches) find(".timeline").open = true; // there is room
  const route = mountRoute(article, trip, choose, chooseIncident);
  const timeline = mountTimeline(find(".timeline"), trip, choose, clock);
  if (find(".g-g")) mountChart(find(".g-g"), (width) => gripChart(width, trip));

  slider.addEventListener("input", () => choose(slider.valueAsNumber));
  buttons.forEach((button, i) => button.addEventListener("click", () => chooseIncident(trip.incidents[i])));
  for (const button of article.querySelectorAll("[data-step]")) {
    button.addEventListener("click", () => step(Number(button.dataset.step)));
  }
  addEventListener("preferences", describe);
  addEventListener("hashchange", followLink);
  describe();
  requestAnimationFrame(followLink); // once the charts have their heights
});

// Scrolls the page as little as shows everything from `first` to `last`, or else from `first` on.
function reveal(first, last) {
  const covered = parseFloat(getComputedStyle(document.documentElement).scrollPaddingBottom) || 0;
  const above = first.getBoundingClientRect().top - 6;
  const below = last.getBoundingClientRect().bottom - (innerHeight - covered);
  scrollBy(0, Math.min(above, Math.max(below, 0)));
}

// Unlike scrollIntoView, this leaves the page where it is.
function scrollWithin(list, item) {
  const [outer, inner] = [list, item].map((element) => element.getBoundingClientRect());
  list.scrollTop += Math.min(inner.top - outer.top, Math.max(inner.bottom - outer.bottom, 0));
}

function elapsed(seconds) {
  const whole = Math.max(Math.round(seconds), 0);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}`;
}
