// The network. Choosing a taxon lists its partners and fades the rest.
class Network extends Plot {
  constructor(root, network) {
    super(root, network, "taxon");
    // Names are wide, so the layout is stretched to the shape of the frame.
    const span = L.bounds(network.places).getSize().add([1, 1]), { x, y } = this.map.getSize();
    const stretch = Math.min(Math.max(((x / y) * span.y) / span.x, 0.7), 2.4);
    Object.assign(this, { network, drawn: network.prominence, places: network.places.map(([across, up]) => [up, across * stretch]) });
    this.draw("all", [...network.edges.map((edge) => this.line(edge)), ...this.drawn.map((taxon) => this.dot(taxon))]);
    address.follow(() => this.update());
  }

  line([a, b, value, weight, opacity]) {
    const sign = value > 0 ? { color: "var(--positive)" } : { color: "var(--negative)", dashArray: "6 4", lineCap: "butt" };
    return L.polyline([this.places[a], this.places[b]], { ...sign, weight, opacity, interactive: false });
  }

  dot(taxon, least = 2.5) {
    const look = { fillColor: this.network.colours[taxon] ?? "var(--soft)", fillOpacity: 1, color: "var(--ink)", weight: 0.5, interactive: false };
    return L.circleMarker(this.places[taxon], { ...look, radius: Math.max(this.network.radii[taxon], least) });
  }

  prominent(inView) {
    return inView(this.drawn);
  }

  // A taxon is opened only if the search leaves no doubt that it is the one meant.
  search(typed, matches) {
    const edgesOf = (taxon) => this.network.edges.filter(([a, b]) => a === taxon || b === taxon).sort((one, other) => Math.abs(other[2]) - Math.abs(one[2]));
    const degrees = (items) => items.map((taxon) => [taxon, edgesOf(taxon).length]);
    const exact = matches.filter((taxon) => this.texts[taxon].split("\n").includes(searchable(typed)));
    const found = this.names.includes(typed) ? [this.names.indexOf(typed)] : exact.length ? exact : matches;
    const [taxon] = found, edges = found.length === 1 ? edgesOf(taxon) : [];
    const partners = edges.map(([a, b, value]) => [a === taxon ? b : a, value]), near = edges.length ? [taxon, ...partners.map(([other]) => other)] : [];
    if (edges.length) this.list(this.styled(taxon), ["partner", this.network.weight.replaceAll("_", " ")], partners);
    else if (!typed.trim()) this.list("Best connected", ["taxon", "partners"], degrees(this.drawn).sort((a, b) => b[1] - a[1]).slice(0, 12));
    else if (found.length > 1) this.list(`${format(found.length)} taxa match`, ["taxon", "partners"], degrees(found));
    else this.panel.replaceChildren(element("p", {}, found.length ? `${this.names[taxon]} has no edge in this network.` : "No taxon of that name has an edge here."));
    this.choose(near, [...edges.map((edge) => this.line(edge)), ...near.map((item) => this.dot(item, item === taxon ? 8 : 4))]);
    if (!this.clicked) this.fit(near.length ? near.map((item) => this.places[item]) : this.places, 7);
  }
}

if (data.network.edges.length) new Network(document.getElementById("network-view"), data.network);
