// The chosen pair's map, over a graticule. Nothing is fetched unless the reader asks for the base map.
const BASE_MAP = "https://tile.opentopomap.org/{z}/{x}/{y}.png";
const METRES_PER_DEGREE = 111320;

function accumulated(differences) {
  let total = 0;
  return differences.map((step) => (total += step));
}

class PairMap extends Viewport {
  constructor(root, details) {
    super(root, { maxZoom: 20 });
    const [latitudes, longitudes] = [details.latitude, details.longitude].map((steps) => accumulated(steps).map((value) => value / details.stepsPerDegree));
    Object.assign(this, { details, tiles: latitudes.map((latitude, tile) => L.latLng(latitude, longitudes[tile])) });
    this.graticule = L.polyline([], { color: "var(--rule)", weight: 1, interactive: false }).addTo(this.map);
    // A tile is a line as wide as it is long, so that each layer of tens of thousands is one shape.
    const squares = { lineCap: "butt", smoothFactor: 0, className: "tiles", interactive: false };
    const layer = ([role, dot]) => ({ dot, tiles: [], shape: L.polyline([], { ...squares, color: `var(--${role})` }).addTo(this.map) });
    this.kinds = Object.entries({ searched: 2, commoner: 5, rarer: 5, both: 7 }).map(layer);
    this.map.on("moveend", () => this.rescale()).addControl(L.control.scale({ imperial: false }));

    const base = L.tileLayer(BASE_MAP, { maxNativeZoom: 17, maxZoom: 20 }), credit = root.nextElementSibling;
    this.onView("base", ({ target }) => {
      credit.hidden = this.map.hasLayer(base);
      target.ariaPressed = !credit.hidden;
      this.draw("base", credit.hidden ? [] : [base]);
    });
  }

  // Tiles are true to scale until they would vanish. Lines of the graticule are about 120 pixels apart.
  rescale() {
    const bounds = this.map.getBounds(), [west, south, east, north] = bounds.toBBoxString().split(",").map(Number), width = this.map.getSize().x;
    if (!width) return;
    const pixel = (east - west) / width, side = this.details.tile / (pixel * METRES_PER_DEGREE * Math.cos((bounds.getCenter().lat * Math.PI) / 180)), near = bounds.pad(0.1);
    for (const { dot, tiles, shape } of this.kinds) {
      const weight = Math.ceil(side >= 4 ? side : Math.max(side, tiles.length > 400 ? Math.min(dot, 3) : dot)), half = (weight * pixel) / 2;
      shape.setStyle({ weight }).setLatLngs(tiles.filter((tile) => near.contains(tile)).map(({ lat, lng }) => [[lat, lng - half], [lat, lng + half]]));
    }
    const wanted = 120 * pixel, power = 10 ** Math.floor(Math.log10(wanted)), step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.7 * wanted);
    const lines = (low, high) => Array.from({ length: Math.floor(high / step) - Math.floor(low / step) }, (_, count) => (Math.floor(low / step) + count + 1) * step);
    const bearing = (degrees, sides) => `${Number(Math.abs(degrees).toFixed(5))}°${sides[Number(degrees < 0)]}`;
    const meridians = lines(west, east).map((x) => [[south, x], [north, x], bearing(L.Util.wrapNum(x, [-180, 180], true), "EW")]);
    const parallels = lines(south, north).map((y) => [[y, east], [y, west], bearing(y, "NS")]), both = [...meridians, ...parallels];
    this.graticule.setLatLngs(both.map(([from, to]) => [from, to]));
    this.write(both.map(([from, , text]) => [from, text]));
  }

  // Open on the close-up of one of `details.pairs`, which always holds a shared tile if there is one.
  show({ view: centre, side, tiles }) {
    const [a, b, both] = tiles.map((steps) => accumulated(steps).map((tile) => this.tiles[tile]));
    [this.tiles, b, a, both].forEach((own, kind) => (this.kinds[kind].tiles = own));
    const closeUp = L.latLng(centre).toBounds(0.85 * side);
    this.onView("close", () => this.fit(closeUp));
    this.onView("all", () => this.fit(L.latLngBounds([...a, ...b, ...both]).extend(closeUp)));
    this.draw("mark", []);
    this.fit(closeUp);
  }

  mark(latitude, longitude) {
    const place = L.latLng(latitude, L.Util.wrapNum(longitude, [this.details.meridian - 180, this.details.meridian + 180]));
    this.draw("mark", [L.circleMarker(place, { radius: 11, color: "var(--negative)", weight: 2.5, fill: false, interactive: false })]);
    this.fit(place.toBounds(20 * this.details.tile));
    this.root.scrollIntoView({ block: "nearest" });
  }
}
