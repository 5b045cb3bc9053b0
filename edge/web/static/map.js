// A map without a route: its scale, its street tiles, and a single place on it.
"use strict";

// `card` holds the map's element and the button for tiles. `fit(map)` sets the first view.
function mountMap(card, fit) {
  const element = card.querySelector(".map");
  const map = L.map(element, {
    scrollWheelZoom: false,
    dragging: !L.Browser.mobile, // one finger scrolls the page, two move the map
    zoomControl: false, // its buttons would cover the route, so ours are above the map
    zoomSnap: 0.05,
    maxZoom: 19,
  });
  map.attributionControl.setPrefix(false);
  fit(map);
  drawStreets(element, map);
  for (const button of card.querySelectorAll("[data-map-zoom]")) {
    button.addEventListener("click", () => map.setZoom(map.getZoom() + Number(button.dataset.mapZoom)));
  }

  let width = element.clientWidth;
  function followSize() {
    map.invalidateSize({ animate: false });
    if (width !== element.clientWidth) fit(map); // turned on its side, or laid out for paper
    width = element.clientWidth;
  }
  new ResizeObserver(followSize).observe(element);

  let scale;
  function drawScale() {
    const { metric } = preferences.units();
    scale?.remove();
    scale = L.control.scale({ metric, imperial: !metric }).addTo(map);
  }
  drawScale();
  addEventListener("preferences", drawScale);
  addEventListener("preferences", followSize); // printing does not wait for the observer
  offerTiles(card, map);
  return map;
}

// Tiles tell their server where the trip went, so they wait for a click, and it is not remembered.
function offerTiles(card, map) {
  const [button, failure] = [".tiles", ".tiles-failed"].map((selector) => card.querySelector(selector));
  const tiles = L.tileLayer(button.dataset.url, {
    maxZoom: 19,
    attribution: textElement(button.dataset.credit).innerHTML,
    referrerPolicy: "origin", // OpenStreetMap refuses requests with none; the trip's address stays out
  });
  tiles.on("tileerror", () => (failure.hidden = !map.hasLayer(tiles)));
  button.addEventListener("click", () => {
    const wanted = !map.hasLayer(tiles);
    if (wanted) tiles.addTo(map);
    else tiles.remove();
    failure.hidden = true;
    button.textContent = `${wanted ? "Hide" : "Show"} ${button.dataset.words}`;
  });
}

function pinIcon(letter, ...looks) {
  const className = ["pin", ...looks.filter(Boolean)].join(" ");
  return L.divIcon({ className, html: letter, iconSize: [24, 24] });
}

// An impact's place, and the way that the vehicle came.
drawWhenSeen(".place", (card, { position, approach }) => {
  const view = { padding: [30, 30], maxZoom: 17, animate: false };
  const map = mountMap(card, (map) => map.fitBounds([position, ...approach], view));
  L.polyline([...approach, position], { className: "route normal", interactive: false }).addTo(map);
  L.marker(position, { icon: pinIcon("!", "beeped"), interactive: false, keyboard: false }).addTo(map);
});

// Where each vehicle was last seen.
drawWhenSeen(".fleet", (card, pins) => {
  const view = { padding: [50, 50], maxZoom: 16, animate: false };
  const map = mountMap(card, (map) => map.fitBounds(pins.map((pin) => pin.position), view));
  for (const { names, position } of pins) {
    const name = names.length > 3 ? `${names.length} vehicles` : names.join(", ");
    L.circleMarker(position, { className: "vehicle", radius: 7, interactive: false })
      .bindTooltip(textElement(name), { permanent: true, direction: "top", offset: [0, -4] })
      .addTo(map);
  }
});
