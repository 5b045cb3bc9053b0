// Theme and units. It runs in the head, so that the page never flashes in the wrong ones.
"use strict";

const preferences = (() => {
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (systemIsDark.matches ? "dark" : "light");
  let saved = {};
  try {
    saved = localStorage;
  } catch {
    // Mail and file previews forbid storage: the choice then lasts as long as the page.
  }
  const onPaper = matchMedia("print");
  let applied;
  let openedForPaper = [];

  // Charts and maps redraw on the "preferences" event. Paper has its own layout, and is always
  // light: pale lines would vanish on it.
  function apply(isPaper = onPaper.matches) {
    const theme = isPaper ? "light" : (saved.edgeTheme ?? systemTheme());
    const units = saved.edgeUnits ?? root.dataset.units;
    if (applied === `${theme} ${units} ${isPaper}`) return;
    applied = `${theme} ${units} ${isPaper}`;
    Object.assign(root.dataset, { theme, units });
    root.classList.toggle("paper", isPaper);
    for (const fold of openedForPaper) fold.open = false;
    openedForPaper = isPaper ? document.querySelectorAll("details.printed:not([open])") : [];
    for (const fold of openedForPaper) fold.open = true;
    if (saved.edgeUnits && location.protocol.startsWith("http")) {
      document.cookie = `edge_units=${units}; path=/; max-age=31536000; samesite=lax`; // for downloads
    }
    dispatchEvent(new Event("preferences"));
  }

  addEventListener("click", ({ target }) => {
    if (target.closest("#switch-theme")) {
      saved.edgeTheme = root.dataset.theme === "dark" ? "light" : "dark";
      if (saved.edgeTheme === systemTheme()) delete saved.edgeTheme; // follow the system again
    } else if (target.closest("#switch-units")) {
      saved.edgeUnits = root.dataset.units === "kmh" ? "mph" : "kmh";
    } else {
      return;
    }
    apply();
  });
  for (const query of [systemIsDark, onPaper]) query.addEventListener("change", () => apply());
  addEventListener("beforeprint", () => apply(true));
  addEventListener("afterprint", () => apply(false));
  // The choice may have changed in another tab, or on the page that Back has just left.
  for (const event of ["storage", "pageshow", "visibilitychange"]) addEventListener(event, () => apply());
  apply();

  return {
    units: () =>
      root.dataset.units === "mph"
        ? { metric: false, speed: "mph", perMps: 1 / 0.44704, distance: "mi", perKm: 1 / 1.609344 }
        : { metric: true, speed: "km/h", perMps: 3.6, distance: "km", perKm: 1 },
    isPaper: () => root.classList.contains("paper"),
    colour: (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim(),
  };
})();
