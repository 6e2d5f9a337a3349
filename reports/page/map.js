
// The heat map. Up to WIDE columns have a cell each. Beyond that, one element
// spans all the steps over which a query did not change.

const WIDE = 12;
const ROW = 26;
const MARKS = { failed: "✕", error: "!", inconclusive: "?", skipped: "–", new: "+", passed: "✓", accepted: "▲", worse: "▲", broken: "✕", healed: "▼", grew: "↑", gained: "↓", replanned: "◇" };
const RANK = { failed: 0, error: 1, accepted: 1, inconclusive: 3, new: 4, passed: 4, skipped: 5 };

const map = byId("map");
const cursor = set(el("div"), { id: "cursor" });
const rank = (q) => (RANK[q.status] === 4 && q.eventful ? 2 : RANK[q.status]);
const ranked = data.queries.toSorted((a, b) => rank(a) - rank(b));
const mostWork = ranked.reduce((m, q) => q.points.reduce((m, p) => Math.max(m, p.work ?? 0), m), 100);

// What is on show: queries, indexes into data.columns, and a cell's width.
let queries = [];
let columns = [];
let cellWidth = 0;
// The selection: a query, or none for a heading, and a column, or -1 for the name.
let selected = { query: ranked[0], column: -1 };
// The same as places in what is on show.
const at = () => ({ row: queries.indexOf(selected.query), place: columns.indexOf(selected.column) });

// home is the column that says most about a query: where it met the harm under review.
const home = (query) => query.blame?.find((b) => b.current && b.column < data.columns.length)?.column ?? -1;

const filterWords = () => byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
const hasAll = (text, words) => words.every((w) => text.includes(w));
const ownText = (q) => `${q.name} ${q.place} ${q.status}`.toLowerCase();
const planText = data.plans.map((nodes) => nodes.map((n) => n.label).join(" ").toLowerCase());

// searchText holds a query's name, the migrations that changed it, and the tables and indexes of its plans.
const searchText = new Map(ranked.map((q) => [q, [
  ownText(q),
  ...q.points.filter((p) => p.summary && data.columns[p.column].file).map((p) => data.columns[p.column].name.toLowerCase()),
  ...[...new Set([q.verdict, ...q.points].flatMap((p) => [p.before, p.after]))].map((i) => planText[i]),
].join("\n")]));

function eventfulColumns() {
  const eventful = new Set([data.base, selected.column]);
  for (const q of queries) for (const p of q.points) if (p.mark) eventful.add(p.column);
  return data.columns.map((_, i) => i).filter((i) => eventful.has(i) || data.columns[i].file && data.columns[i].outcome);
}

// seam reports whether the history ends before this place.
const seam = (place) => place > 0 && columns[place] === data.base;

// runs splits a query's line into stretches of columns that look alike.
function runs(query) {
  const list = [];
  let next = 0;
  let point;
  for (const [place, column] of columns.entries()) {
    while (query.points[next]?.column <= column) point = query.points[next++];
    // A migration that could not be applied left nothing to measure.
    if (data.columns[column].status === "error" && point?.column !== column) point = undefined;
    const mark = point?.column === column && point.mark;
    const last = list.at(-1);
    const alike = last && !mark && !last.mark && !seam(place) && last.point?.state === point?.state && last.point?.label === point?.label;
    if (alike && (columns.length > WIDE || !query.points.length)) last.span++;
    else list.push({ place, point, mark, span: 1 });
  }
  return list;
}

function cellOf(query, { place, point, mark, span }) {
  const state = point?.state ?? "invalid";
  const label = query.points.length ? point?.label ?? "" : query.status;
  const fits = label.length * 7 + (mark ? 20 : 6) <= span * cellWidth;
  const classes = [state, mark && (decisive(mark) ? "onset" : "marked"), seam(place) && "seam"].filter(Boolean);
  return set(el(`div.cell.${classes.join(".")}`, [MARKS[mark], fits && label].filter(Boolean).join(" ")), {
    role: "gridcell", "aria-colindex": place + 2, "aria-colspan": span, "aria-label": `${WORDS[mark || state] ?? (mark || state)} ${label}`,
    "--span": span, "--heat": Math.log1p(point?.work ?? 0) / Math.log1p(mostWork),
  });
}

function lineOf(query) {
  const name = el(`div.name.${query.status}`, el("span.mark", MARKS[query.status]), el("span.title", query.name), el("span.figure", query.figure));
  set(name, { role: "rowheader", "aria-colindex": 1, title: `${query.name}, ${query.status}\n${query.place}` });
  return set(el("div.line", name, runs(query).map((run) => cellOf(query, run))), { role: "row" });
}

// A timestamp would fill a narrow heading, and says less than the words after it.
const heading = (i) => data.columns[i].name.replace(/\.(sql|go)$/, "").replace(cellWidth < 200 ? /^\d{10,}_/ : "", "");

function topLine() {
  const steps = columns.map((i, place) => {
    const { name, status, outcome } = data.columns[i];
    return set(el(`div.step.${status ?? ""}${seam(place) ? ".seam" : ""}`, heading(i)), {
      role: "columnheader", "aria-colindex": place + 2, title: [name, outcome].filter(Boolean).join("\n"),
    });
  });
  const corner = set(el("div.name", el("span.title", "Query"), el("span.figure", "pages")), { role: "columnheader", "aria-colindex": 1 });
  return set(el("div.line.top", corner, steps), { role: "row" });
}

function matches() {
  const words = filterWords();
  const shown = (q) => q.eventful || q === selected.query || !byId("eventful-queries").checked;
  return ranked.filter((q) => shown(q) && hasAll(searchText.get(q), words));
}

// draw lays the map out anew. The toggles never hide what is selected.
function draw() {
  queries = matches();
  columns = byId("eventful-steps").checked ? eventfulColumns() : data.columns.map((_, i) => i);
  const { scrollLeft, scrollTop } = map;
  const room = map.clientWidth - (innerWidth > 700 ? Math.min(360, innerWidth * 0.45) + 20 : innerWidth * 0.4);
  const [least, most] = columns.length > WIDE ? [18, 64] : [48, 260];
  cellWidth = Math.max(least, Math.min(most, Math.floor(room / columns.length)));
  // Headings stand upright when they would otherwise be cut to their first few letters.
  map.classList.toggle("narrow", cellWidth < 110 && columns.some((i) => heading(i).length * 7 + 12 > cellWidth));
  set(map, { "--columns": columns.length, "--cell": `${cellWidth}px`, "--row": `${ROW}px` });
  map.replaceChildren(topLine(), ...queries.map(lineOf), cursor);
  map.scrollTo(scrollLeft, scrollTop);
  byId("shown").textContent = queries.length < ranked.length ? `${queries.length} of ${ranked.length} queries` : "";
  placeCursor();
}

function placeCursor() {
  const { row, place } = at();
  for (const node of map.querySelectorAll(".current")) node.classList.remove("current");
  for (const name of ["aria-selected", "id"]) map.querySelector(`.line > [${name}]`)?.removeAttribute(name);

  const top = map.firstChild;
  const line = map.children[row + 1];
  const cell = [...line.children].findLast((c) => c.ariaColIndex <= place + 2);
  set(cell, { id: `cell-${row}-${place}`, "aria-selected": true });
  set(map, { "aria-activedescendant": cell.id });
  line.classList.add("current");
  top.children[place + 1].classList.add("current");

  // Keep the cell clear of the heading and the names, which cover what scrolls.
  const names = top.firstChild.offsetWidth;
  const [x, y] = [place * cellWidth, row * ROW];
  const within = (scroll, start, size, room) => Math.min(Math.max(scroll, start + size - room), start);
  if (place >= 0) map.scrollLeft = within(map.scrollLeft, x, cellWidth, map.clientWidth - names);
  if (row >= 0) map.scrollTop = within(map.scrollTop, y, ROW, map.clientHeight - top.offsetHeight);
  cursor.hidden = row < 0 || place < 0;
  Object.assign(cursor.style, { left: `${names + x}px`, top: `${top.offsetHeight + y}px` });
}

// show selects a cell. With step set, Back returns to the one before.
function show(query, column, step) {
  selected = { query, column };
  const hidden = query && !queries.includes(query) || column >= 0 && !columns.includes(column);
  if (hidden) draw();
  else placeCursor();
  showDetail(query, column, reveal);
  writeAddress(selected, step);
}

// select takes places in what is on show. -1 is the heading or the name.
function select(row, place, step) {
  row = Math.max(-1, Math.min(row, queries.length - 1));
  place = Math.max(row < 0 ? 0 : -1, Math.min(place, columns.length - 1));
  show(queries[row], columns[place] ?? -1, step);
}

// reveal follows a link, and clears the filter if that hides its query.
function reveal(query, column) {
  if (!hasAll(searchText.get(query), filterWords())) byId("filter").value = "";
  show(query, column, true);
  map.focus({ preventScroll: true });
}

// search selects what the filter's words name best: a query, a migration, or a query that uses an index.
function search() {
  const words = filterWords();
  if (words.length) {
    const found = matches();
    const named = (text) => data.columns.findIndex((c) => c.file && hasAll(text(c).toLowerCase(), words));
    const query = found.find((q) => q.name.toLowerCase() === words.join(" ")) ?? found.find((q) => hasAll(q.name.toLowerCase(), words));
    const column = named((c) => c.name);
    if (query || found.length && column < 0) selected = { query: query ?? found[0], column: home(query ?? found[0]) };
    else selected = { column: [column, named((c) => c.sql ?? ""), 0].find((i) => i >= 0) };
  }
  draw();
  show(selected.query, selected.column);
}

// regressions lists the cells on show at which a query got worse or broke.
function regressions() {
  return queries.flatMap((q, row) => q.points.filter((p) => harmful(p) && decisive(p.mark)).map((p) => ({ row, place: columns.indexOf(p.column) })));
}

function jump(direction) {
  const cells = direction > 0 ? regressions() : regressions().reverse();
  const { row, place } = at();
  const next = cells.find((c) => direction * (c.row - row || c.place - place) > 0) ?? cells[0];
  if (next) select(next.row, next.place, true);
}

function cellUnder(event) {
  const line = event.target.closest(".line");
  if (!line) return null;
  const x = event.clientX - line.getBoundingClientRect().left - line.firstChild.offsetWidth;
  return { row: [...map.children].indexOf(line) - 1, place: event.target.closest(".name") ? -1 : Math.floor(x / cellWidth) };
}

map.addEventListener("click", (event) => {
  const cell = cellUnder(event);
  if (cell) select(cell.row, cell.place, true);
});

map.addEventListener("mousemove", (event) => {
  if (!event.target.matches(".cell")) return;
  const { row, place } = cellUnder(event);
  event.target.title = `${queries[row].name}\n${data.columns[columns[place]]?.name}: ${event.target.ariaLabel}`;
});

map.addEventListener("keydown", (event) => {
  const move = (rows, places) => () => select(at().row + rows, at().place + places);
  const action = {
    ArrowUp: move(-1, 0), ArrowDown: move(1, 0), ArrowLeft: move(0, -1), ArrowRight: move(0, 1),
    PageUp: move(-10, 0), PageDown: move(10, 0), Home: move(0, -Infinity), End: move(0, Infinity),
    Enter: () => byId("detail").focus(),
  }[event.key];
  if (!action || event.altKey || event.metaKey) return;
  event.preventDefault();
  action();
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target === byId("filter");
  const back = () => map.focus();
  const keys = typing ? { Enter: back, ArrowDown: back } : { "/": () => byId("filter").focus(), n: () => jump(1), p: () => jump(-1) };
  const action = { Escape: back, ...keys }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

byId("filter").addEventListener("input", search);
for (const id of Object.values(TOGGLES)) {
  byId(id).addEventListener("input", () => {
    draw();
    writeAddress(selected);
  });
}

// restore shows what the address names, or else the worst failure.
function restore() {
  const named = readAddress();
  selected = named ?? { query: ranked[0], column: home(ranked[0]) };
  if (selected.query && !matches().includes(selected.query)) byId("filter").value = "";
  if (!named) {
    queries = matches();
    byId("eventful-steps").checked = data.columns.length > 60 && eventfulColumns().length > 1;
  }
  draw();
  showDetail(selected.query, selected.column, reveal);
}

if (ranked.length) {
  byId("overview").hidden = byId("detail").hidden = false;
  byId("eventful-steps").parentNode.hidden = data.columns.every((c) => !c.file);
  restore();
  addEventListener("popstate", restore);
  // A phone changes the height as it scrolls, which moves nothing here.
  let width = innerWidth;
  addEventListener("resize", () => {
    if (width !== innerWidth) draw();
    width = innerWidth;
  });
  map.focus({ preventScroll: true, focusVisible: false });
}
