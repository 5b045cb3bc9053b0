// Streets from the box's own map, drawn under a route. edge/web/streets.py packs them.
"use strict";

const STREET_RANKS = ["major", "minor", "service"];

function drawStreets(element, map) {
  if (!element.dataset.streets) return;
  const { names, lines, steps_per_deg, credit } = JSON.parse(element.dataset.streets);
  const streets = lines.map(([rank, name, ...steps]) => {
    const points = [];
    for (let i = 0, lat = 0, lon = 0; i < steps.length; i += 2) {
      points.push([(lat += steps[i]) / steps_per_deg, (lon += steps[i + 1]) / steps_per_deg]);
    }
    return { rank, name: names[name], points };
  });

  map.createPane("streets").style.zIndex = 150; // tiles, if they are asked for, cover them
  STREET_RANKS.forEach((look, rank) => {
    const points = streets.filter((street) => street.rank === rank).map((street) => street.points);
    const options = { pane: "streets", className: `street ${look}`, interactive: false };
    if (points.length) L.polyline(points, options).addTo(map);
  });
  map.attributionControl.addAttribution(textElement(credit).innerHTML);

  const labels = L.layerGroup().addTo(map);
  const named = streets.filter((street) => street.name);
  map.on("moveend", () => labelStreets(map, labels, named));
  queueMicrotask(() => labelStreets(map, labels, named)); // once the pins are on the map
}

// Each name once, the greater roads first, and only where there is room.
function labelStreets(map, labels, streets) {
  labels.clearLayers();
  const view = map.getBounds().pad(-0.08);
  const taken = new Map();
  const pins = [...map.getPane("markerPane").children].map(boundsOnScreen);
  for (const { rank, name, points } of streets) {
    if (map.getZoom() < 12 + 2 * rank || taken.has(name)) continue;
    const [from, to] = points.slice((points.length >> 1) - 1);
    const middle = [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2];
    if (!view.contains(middle)) continue;
    const { x, y } = map.project(middle);
    if ([...taken.values()].some((other) => Math.abs(other.x - x) < 130 && Math.abs(other.y - y) < 40)) continue;
    const icon = L.divIcon({ className: "street-name", html: textElement(name), iconSize: [200, 30] });
    const label = L.marker(middle, { icon, pane: "streets", interactive: false, keyboard: false }).addTo(labels);
    const words = boundsOnScreen(label.getElement().firstChild);
    if (pins.some((pin) => pin.overlaps(words))) labels.removeLayer(label);
    else taken.set(name, { x, y });
  }
}

function boundsOnScreen(element) {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  return L.bounds([left, top], [right, bottom]);
}

function textElement(text) {
  return Object.assign(document.createElement("span"), { textContent: text });
}
