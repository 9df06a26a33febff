// A Leaflet map, which draws, drags, pinches and prints. Colours are the style sheet's variables, so they follow the theme.
const PAPER_PIXELS = 660;
const SIDES = ["above", "below", "above right", "above left", "below right", "below left"];

class Viewport {
  constructor(root, options) {
    const frame = root.querySelector(".frame");
    const still = { zoomSnap: 0, zoomAnimation: false, fadeAnimation: false, bounceAtZoomLimits: false, trackResize: false };
    const map = L.map(frame, { ...still, scrollWheelZoom: false, attributionControl: false, minZoom: 0, ...options }).setView([0, 0], 0);
    Object.assign(this, { root, frame, map, layers: {} });
    // Until the map is chosen, the wheel scrolls the page.
    map.on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());
    new ResizeObserver(() => this.resize()).observe(frame);
    this.resize();
  }

  // On paper the frame keeps its size on the screen and is scaled as a whole, so nothing is stretched.
  resize() {
    const { clientWidth: width, clientHeight: height } = this.frame;
    if (printing() || !width) return;
    this.root.style.cssText = `--screen-width: ${width}px; --screen-height: ${height}px; --paper-zoom: ${Math.min(PAPER_PIXELS / width, 1)}`;
    this.map.invalidateSize();
  }

  onView(name, action) {
    this.root.querySelector(`[data-view=${name}]`).onclick = action;
  }

  fit(bounds, maxZoom) {
    this.resize();
    this.map.fitBounds(bounds, { maxZoom, padding: [50, 28], animate: false });
  }

  // Replace what was drawn under this name.
  draw(name, layers) {
    this.layers[name]?.remove();
    return (this.layers[name] = L.layerGroup(layers).addTo(this.map));
  }

  // Write each [place, text] on a side where it is whole and covers no control or earlier one, or else not at all.
  write(labels) {
    const box = (node) => (({ left, top, right, bottom }) => L.bounds([left, top], [right, bottom]))(node.getBoundingClientRect());
    const group = this.draw("labels", []), frame = box(this.frame), taken = [...this.frame.querySelectorAll(".leaflet-control")].map(box);
    for (const [place, text] of labels) {
      const html = element("span", { class: "label" }, text);
      const marker = L.marker(place, { icon: L.divIcon({ html, className: "", iconSize: [0, 0] }), interactive: false, keyboard: false }).addTo(group);
      const free = (own) => frame.contains(own) && !taken.some((other) => other.overlaps(own));
      if (SIDES.some((side) => free(box(fill(html, { "data-side": side }, []))))) taken.push(box(html));
      else group.removeLayer(marker);
    }
  }
}
