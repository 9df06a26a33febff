// Sites and taxa on any two factors. Taxa are numbered first, then sites. A search brings forward what it finds.
const MOST_FOUND = 30;

class Biplot extends Plot {
  constructor(root, biplot) {
    super(root, biplot, "biplot.find");
    const values = [...biplot.loadings, ...biplot.scores], axes = [...root.querySelectorAll("select")];
    Object.assign(this, { biplot, values, sites: [...values.keys()].slice(biplot.loadings.length) });
    for (const axis of axes) axis.oninput = () => address.set({ [axis.name]: axis.value });
    address.follow(() => {
      const factors = axes.map((axis, side) => (axis.value = Math.min(Math.max(parseInt(address.get(axis.name)) || side + 1, 1), axis.length)) - 1);
      if (`${factors}` !== `${this.factors}`) this.turnTo(factors);
      this.update();
    });
  }

  turnTo(factors) {
    const { loadings, scores, titles, mostArrows } = this.biplot, [across, up] = factors, length = (own) => Math.hypot(own[across], own[up]);
    const reach = scores.map(length).sort((a, b) => a - b)[Math.floor(0.995 * (scores.length - 1))];
    const stretch = reach / Math.max(...loadings.map(length), 0.3), far = 100 * reach;
    const places = this.values.map((own, item) => [own[up], own[across]].map((value) => value * (item < loadings.length ? stretch : 1)));
    const arrows = [...loadings.keys()].sort((a, b) => length(loadings[b]) - length(loadings[a])).slice(0, mostArrows);
    Object.assign(this, { factors, places, arrows, drawn: [...this.sites, ...arrows], typed: null });
    const cross = L.polyline([[[0, -far], [0, far]], [[-far, 0], [far, 0]]], { color: "var(--rule)", weight: 1, interactive: false });
    const radius = Math.min(Math.max(this.map.getSize().x / 16 / Math.sqrt(scores.length), 1.5), 4.5);
    this.fit(places);
    this.draw("all", [cross, ...this.drawn.map((item) => this.mark(item, radius, 1.2))]);
    document.getElementById("biplot-axes").textContent = `Across: ${titles[across]}. Up: ${titles[up]}.`;
  }

  mark(item, radius, weight) {
    const tint = this.biplot.colours[item], look = { opacity: 0.7, fillOpacity: 0.8, interactive: false };
    if (item < this.biplot.loadings.length) return L.polyline([[0, 0], this.places[item]], { ...look, color: tint ?? "var(--soft)", weight, className: "arrow" });
    return L.circleMarker(this.places[item], { ...look, fillColor: tint ?? "var(--positive)", stroke: false, radius });
  }

  prominent(inView) {
    const sites = inView(this.sites);
    return [...inView(this.arrows), ...(sites.length <= this.biplot.mostNamed ? sites : [])];
  }

  search(typed, matches) {
    const found = matches.slice(0, MOST_FOUND), listed = typed.trim() ? found : this.arrows.slice(0, 10);
    const title = !typed.trim() ? "Taxa that load most" : matches.length > found.length ? `${found.length} of ${format(matches.length)} found` : `${matches.length || "None"} found`;
    this.list(title, ["", "across", "up"], listed.map((item) => [item, ...this.factors.map((factor) => this.values[item][factor])]));
    this.choose(found, found.map((item) => this.mark(item, 7, 2.5)));
  }
}

new Biplot(document.getElementById("biplot-view"), data.biplot);
