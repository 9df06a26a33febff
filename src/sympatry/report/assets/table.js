// Tables that can be searched, filtered, sorted, paged, printed and saved.
const MOST_PRINTED = 200;
const SMALLEST_FIRST = ["rank", "q", "p", "region"];

class Listing {
  // `cells` draws columns by name, and `parts` names the columns that such a cell shows.
  // `choose(row, reveal)` makes rows selectable; a row is then known by its cells in `identity`.
  constructor(root, { cells = {}, parts = {}, choose = null, identity = [] } = {}) {
    const table = data.tables[root.dataset.table];
    Object.assign(this, { root, cells, parts, choose, identity, table, name: root.dataset.table, rows: rowsOf(table) });
    this.pageSize = innerWidth > 900 ? 13 : 8;
    const names = table.columns.map(([name]) => name);
    this.shown = root.dataset.shown ? root.dataset.shown.split(" ").filter((name) => names.includes(name) || name in cells) : names;
    const having = (test) => new Set(table.columns.filter(([, values]) => values.some((value) => typeof value === "number" && test(value))).map(([name]) => name));
    [this.numeric, this.fractional] = [having(() => true), having((value) => value % 1)];
    this.headings = new Map((table.headings ?? []).flatMap(([first, end, title]) => this.rows.slice(first, end).map((row) => [row, title])));
    this.body = root.querySelector("tbody");
    root.querySelector("thead").append(element("tr", {}, ...this.shown.map((name) => this.header(name))));

    this.search = root.querySelector("input[type=search]");
    this.filters = [...root.querySelectorAll(".tools [data-column]")];
    this.search.oninput = () => this.change({ find: this.search.value }, this.name);
    for (const filter of this.filters) {
      filter.oninput = () => this.change({ [filter.dataset.column]: filter.type === "checkbox" ? filter.checked && "1" : filter.value });
    }
    for (const turn of root.querySelectorAll("[data-turn]")) turn.onclick = () => this.turnTo(this.page + Number(turn.dataset.turn));
    root.querySelector("[data-save]").onclick = () => this.save();
    root.classList.toggle("short", this.rows.length <= this.pageSize && !choose && !this.filters.length);
    for (const event of ["beforeprint", "afterprint"]) addEventListener(event, () => this.turnTo(this.page));
    address.follow(() => this.update());
  }

  setting(name) {
    return address.get(`${this.name}.${name}`);
  }

  change(settings, run) {
    address.set(Object.fromEntries(Object.entries(settings).map(([name, value]) => [`${this.name}.${name}`, value])), run);
  }

  attributes(name) {
    return { "data-name": name, class: this.numeric.has(name) ? "number" : "" };
  }

  header(name) {
    const [first, second] = this.numeric.has(name) && !SMALLEST_FIRST.includes(name) ? ["descending", "ascending"] : ["ascending", "descending"];
    const sort = () => this.change({ sort: name, order: this.setting("sort") === name && this.setting("order") === first ? second : first });
    return element("th", { scope: "col", ...this.attributes(name) }, button(sort, name.replaceAll("_", " ")));
  }

  // Make the controls, the rows and the chosen row agree with the address.
  update() {
    const selection = JSON.stringify(["find", "sort", "order", ...this.filters.map((filter) => filter.dataset.column)].map((name) => this.setting(name)));
    const reselected = selection !== this.selection;
    this.selection = selection;
    if (reselected) this.select();
    const wanted = this.choose && this.setting("row"), earlier = this.chosen;
    if (this.choose) this.chosen = (wanted && this.matches.find((row) => this.key(row) === wanted)) || this.matches[0];
    if (reselected || this.chosen !== earlier) {
      const showChosen = this.chosen && (!this.setting("sort") || !reselected || !earlier);
      this.turnTo(showChosen ? Math.floor(this.matches.indexOf(this.chosen) / this.pageSize) : 0);
    }
    if (this.chosen !== earlier) this.choose(this.chosen, false);
  }

  select() {
    const typed = this.setting("find"), sort = this.setting("sort"), order = this.setting("order");
    if (this.search.value !== typed) this.search.value = typed;
    for (const filter of this.filters) filter[filter.type === "checkbox" ? "checked" : "value"] = this.setting(filter.dataset.column);
    for (const header of this.root.querySelectorAll("thead th")) header.ariaSort = header.dataset.name === sort ? order : null;
    this.active = this.filters.filter((filter) => (filter.type === "checkbox" ? filter.checked : filter.value));
    const passes = (row, { dataset: { column, most }, value }) => (most ? row[column] !== null && row[column] <= Number(most) : String(row[column]) === value);
    this.matches = this.found(typed).filter((row) => this.active.every((filter) => passes(row, filter)));
    if (!this.shown.includes(sort)) return;
    const key = this.parts[sort]?.[0] ?? sort, sign = order === "descending" ? -1 : 1;
    const compare = this.numeric.has(key) ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    this.matches.sort((a, b) => (a[key] === null) - (b[key] === null) || sign * compare(a[key], b[key]));
  }

  // Rows are found by the text that they show, by common names, and by the whole name of a group.
  found(typed) {
    if (!typed.trim()) return this.rows;
    const columns = this.shown.flatMap((name) => this.parts[name] ?? [name]);
    this.names ??= this.rows.map((row) => columns.filter((name) => name !== "group").map((name) => row[name]).filter((cell) => typeof cell === "string"));
    this.texts ??= this.names.map(searchText);
    const test = searchFor(typed), isGroup = (group) => group?.toLowerCase() === typed.trim().toLowerCase();
    return this.rows.filter((row, place) => test(this.texts[place]) || isGroup(row.group) || this.names[place].some((name) => isGroup(taxa.get(name)?.group)));
  }

  turnTo(page) {
    this.page = page;
    const first = printing() ? 0 : page * this.pageSize, count = this.matches.length;
    const rows = this.matches.slice(first, first + (printing() ? MOST_PRINTED : this.pageSize));
    this.body.replaceChildren(...rows.flatMap((row, place) => [...this.heading(row, rows[place - 1]), this.line(row)]));
    const status = [count ? `${format(first + 1)} to ${format(first + rows.length)} of ${format(count)}` : "Nothing matches"];
    if (this.table.total > this.rows.length) status.push(` (the page holds the first ${format(this.rows.length)} of ${format(this.table.total)} rows)`);
    if (printing()) {
      const limits = [this.search.value.trim(), ...this.active.map((filter) => (filter.selectedOptions?.[0] ?? filter.parentNode).textContent.trim())].filter(Boolean);
      status.push(limits.length ? `, limited to “${limits.join("”, “")}”.` : ".", rows.length < count ? " The rest are not printed: see the saved tables." : "");
    }
    this.root.querySelector("[role=status]").textContent = status.join("");
    const [previous, next] = this.root.querySelectorAll("[data-turn]");
    previous.disabled = !page;
    next.disabled = first + rows.length >= count;
  }

  heading(row, above) {
    const title = this.headings.get(row);
    if (!title || title === this.headings.get(above) || this.setting("sort")) return [];
    return [element("tr", { class: "heading" }, element("th", { scope: "rowgroup", colspan: this.shown.length }, title))];
  }

  line(row) {
    const cell = (name) => element("td", this.attributes(name), ...(this.cells[name]?.(row) ?? [taxa.has(row[name]) ? taxonName(row[name]) : format(row[name], this.fractional.has(name))]));
    const line = element("tr", {}, ...this.shown.map(cell));
    if (!this.choose) return line;
    fill(line, { tabindex: 0, "aria-current": row === this.chosen }, []);
    line.onclick = () => this.open(row, true);
    line.onkeydown = (event) => {
      const step = { Enter: 0, " ": 0, ArrowDown: 1, ArrowUp: -1 }[event.key];
      const target = this.matches[this.matches.indexOf(row) + step];
      if (!target) return;
      event.preventDefault();
      this.open(target, !step);
    };
    return line;
  }

  key(row) {
    return this.identity.map((name) => row[name]).join("|");
  }

  open(row, reveal) {
    this.change({ row: this.key(row) }, reveal ? null : "steps");
    this.body.querySelector("[aria-current=true]").focus({ preventScroll: reveal });
    if (reveal) this.choose(row, true);
  }

  // All matching rows and every column. A spreadsheet would run text that starts like a formula.
  save() {
    const names = this.table.columns.map(([name]) => name);
    const field = (cell) => (typeof cell === "string" ? `"${cell.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : (cell ?? ""));
    const lines = [names, ...this.matches.map((row) => names.map((name) => row[name]))].map((cells) => `${cells.map(field).join(",")}\r\n`);
    const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
    element("a", { href, download: `${this.name}-selection.csv` }).click();
  }
}

for (const root of document.querySelectorAll("[data-table]:not(.workbench *)")) new Listing(root);
