// A trip's route: a line for each stretch in one style, and a pin for each incident.
"use strict";

const isInGap = (trip, i) => trip.gaps.some(({ before, after }) => before < i && i < after);

// `choose(index)` is called with the second under the pointer, `chooseIncident(incident)` for a pin.
function mountRoute(article, trip, choose, chooseIncident) {
  const card = article.querySelector(".map")?.closest(".card");
  if (!card) return { show() {} };
  const position = (i) => [trip.lat[i], trip.lon[i]];
  const seconds = [...trip.lat.keys()];
  const bounds = L.latLngBounds(seconds.map(position));
  // Room for half a pin, and at the foot for the scale and the map's credit.
  const view = { paddingTopLeft: [18, 18], paddingBottomRight: [18, 38], maxZoom: 18, animate: false };
  const map = mountMap(card, (map) => map.fitBounds(bounds, view));

  for (const { style, first, end } of trip.stretches) {
    const lines = withoutGaps(trip, Math.max(first - 1, 0), end).map((piece) => piece.map(position));
    if (!lines.length) continue;
    const stretch = L.polyline(lines, { className: `route ${style}`, interactive: false }).addTo(map);
    if (style === "normal") stretch.bringToBack(); // or a way back would hide the way out
  }
  for (const { before, after } of trip.gaps) {
    if (before < 0 || after === seconds.length) continue; // there is nothing to draw it to
    L.polyline([position(before), position(after)], { className: "route gap", interactive: false }).addTo(map);
  }

  // The key names the two ends: words on the map would take the route's room, or cover a pin.
  // The end is the larger and lies beneath, so that a round trip shows both.
  for (const [look, i, sizePx, zIndexOffset] of [["last", seconds.at(-1), 22, -100], ["first", 0, 14, 0]]) {
    const icon = L.divIcon({ className: `end ${look}`, iconSize: [sizePx, sizePx] });
    L.marker(position(i), { icon, zIndexOffset, interactive: false, keyboard: false }).addTo(map);
  }
  const bringForward = addPins(map, trip, position, chooseIncident);

  map.on("mousemove click", ({ latlng, originalEvent }) => {
    if (originalEvent.target.closest(".pin")) return; // a pin chooses its own second
    const narrowing = Math.cos((latlng.lat * Math.PI) / 180);
    const away = (i) => (trip.lat[i] - latlng.lat) ** 2 + ((trip.lon[i] - latlng.lng) * narrowing) ** 2;
    const nearest = seconds.reduce((best, i) => (away(i) < away(best) ? i : best));
    const pixels = map.project(position(nearest)).distanceTo(map.project(latlng));
    if (pixels < 30) choose(nearest);
  });

  const here = L.circleMarker([0, 0], { className: "here", radius: 16, interactive: false });
  return {
    show(i, incident) {
      here.setLatLng(position(i)).addTo(map);
      if (!map.getBounds().contains(position(i))) map.panTo(position(i), { animate: false });
      if (incident) bringForward(incident);
    },
  };
}

// The indices from `first` up to `end`, in pieces that do not reach into or across a GPS gap.
function withoutGaps(trip, first, end) {
  const pieces = [];
  const add = (from, until) => until > from && pieces.push(Array.from({ length: until - from }, (_, i) => from + i));
  for (const { before, after } of trip.gaps) {
    add(first, Math.min(before + 1, end));
    first = Math.max(first, after);
  }
  add(first, end);
  return pieces;
}

// Where pins would cover one another and the route, the lesser ones shrink to dots.
// Gives a function that lets one incident keep its pin whatever is near it.
function addPins(map, trip, position, chooseIncident) {
  const pins = new Map();
  for (const incident of [...trip.incidents].sort((a, b) => b.rank - a.rank)) {
    const isRough = isInGap(trip, incident.index);
    const icon = pinIcon(incident.letter, incident.beeped && "beeped", isRough && "rough");
    const title = isRough ? `${incident.name} (rough place: no GPS)` : incident.name;
    // The list beside the map is the keyboard's way to the same incidents.
    const pin = L.marker(position(incident.index), { icon, title, keyboard: false });
    pins.set(incident, pin.on("click", () => chooseIncident(incident)).addTo(map));
  }

  let chosen = [];
  function thin() {
    const taken = [];
    for (const pin of new Set([...chosen, ...pins.values()])) {
      const point = map.project(pin.getLatLng());
      const hasRoom = taken.every((other) => other.distanceTo(point) > 30);
      if (hasRoom) taken.push(point);
      pin.setZIndexOffset(hasRoom ? 1000 : 0).getElement().classList.toggle("dot", !hasRoom);
    }
  }
  thin();
  map.on("zoomend", thin);
  return (incident) => {
    chosen = [pins.get(incident)];
    thin();
  };
}
