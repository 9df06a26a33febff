// Named points with a search beside them: what networks and biplots share. Points are known by their numbers.
const PIXELS_PER_NAME = 5000, REACH_PIXELS = 14;

class Plot extends Viewport {
  // `setting` is the search's name in the address. A subclass gives `places`, `prominent()` and `search(typed)`.
  constructor(root, { names, labels, unlinked = [] }, setting) {
    super(root.querySelector(".viewport"), { crs: L.CRS.Simple, maxZoom: 13 });
    Object.assign(this, { names: [...names, ...unlinked], labels, setting, chosen: [], input: root.querySelector("input"), panel: root.querySelector(".partners") });
    this.texts = this.names.map((name) => searchText([name]));
    this.input.oninput = () => address.set({ [setting]: this.input.value }, setting);
    this.map.on("moveend", () => this.name());
    this.map.on("mousemove", (event) => (this.frame.title = this.nameAt(event) ?? ""));
    this.map.on("click", (event) => {
      this.clicked = true; // The view stays where the reader put it.
      address.set({ [setting]: this.nameAt(event) });
      this.clicked = false;
    });
    this.onView("all", () => {
      address.set({ [setting]: "" });
      this.fit(this.places);
    });
  }

  update() {
    const typed = address.get(this.setting), test = searchFor(typed);
    if (typed === this.typed) return;
    if (this.input.value !== typed) this.input.value = typed;
    this.search((this.typed = typed), typed.trim() ? [...this.texts.keys()].filter((item) => test(this.texts[item])) : []);
  }

  nameAt({ latlng }) {
    const distance = (item) => this.map.distance(latlng, this.places[item]);
    const best = this.drawn.reduce((best, item) => (distance(item) < distance(best) ? item : best));
    return distance(best) * L.CRS.Simple.scale(this.map.getZoom()) < REACH_PIXELS ? this.names[best] : undefined;
  }

  // Bring some points forward, with the layers that show them, and fade the rest.
  choose(items, layers) {
    this.chosen = items;
    this.frame.classList.toggle("faded", items.length > 0);
    this.draw("chosen", layers.map((layer) => (L.setOptions(layer, { pane: "shadowPane", opacity: 1, fillOpacity: 1 }), layer)));
    this.name();
  }

  // In a crowd a name could belong to any point, so only the most prominent in view get one.
  name() {
    const bounds = this.map.getBounds(), { x, y } = this.map.getSize(), inView = (items) => items.filter((item) => bounds.contains(this.places[item]));
    const seen = this.chosen.length ? inView(this.chosen) : this.prominent(inView), room = (x * y) / PIXELS_PER_NAME;
    this.write(seen.slice(0, seen.length > room ? room / 3 : room).map((item) => [this.places[item], this.styled(item, this.labels[item])]));
  }

  styled(item, text) {
    return element(taxa.get(this.names[item])?.scientific ? "i" : "span", {}, text ?? this.names[item]);
  }

  // Each row is a point and its numbers. Its name searches for it.
  list(title, heads, rows) {
    const line = (tag, name, ...numbers) => element("tr", {}, element(tag, {}, name), ...numbers.map((number) => element(tag, { class: "number" }, format(number))));
    const pick = (item) => () => {
      address.set({ [this.setting]: this.names[item] });
      this.panel.querySelector("button")?.focus({ preventScroll: true });
    };
    const entries = rows.map(([item, ...numbers]) => line("td", button(pick(item), this.styled(item)), ...numbers));
    this.panel.replaceChildren(element("h3", {}, title), element("table", {}, line("th", ...heads), ...entries));
  }
}
