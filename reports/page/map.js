
// The heat map. Up to WIDE columns have a cell each. Beyond that, one element
// spans all the steps over which a query did not change.

const WIDE = 12;
const ROW = 26;
const MARKS = { failed: "✕", error: "!", inconclusive: "?", skipped: "–", new: "+", passed: "✓", worse: "▲", broken: "✕", healed: "▼" };
const RANK = { failed: 0, error: 1, inconclusive: 3, new: 4, passed: 4, skipped: 5 };

const map = byId("map");
const cursor = set(el("div"), { id: "cursor" });
const rank = (q) => (RANK[q.status] === 4 && q.eventful ? 2 : RANK[q.status]);
const ranked = data.queries.toSorted((a, b) => rank(a) - rank(b));
const mostWork = ranked.reduce((m, q) => q.points.reduce((m, p) => Math.max(m, p.work ?? 0), m), 100);

// What is on show: queries, indexes into data.columns, and a cell's width.
let queries = [];
let columns = [];
let cellWidth = 0;
// The selection, as places in those lists. -1 is the heading or the name.
let at = { row: 0, place: -1 };

function eventfulColumns() {
  const eventful = new Set([0]);
  for (const q of queries) {
    for (const p of q.points) if (onset(q, p) || p.added || p.removed) eventful.add(p.column);
  }
  return data.columns.map((_, i) => i).filter((i) => eventful.has(i) || data.columns[i].outcome || data.columns[i].status === "error");
}

// runs splits a query's line into stretches of columns that look alike.
function runs(query) {
  const list = [];
  let next = 0;
  let point;
  for (const [place, column] of columns.entries()) {
    while (query.points[next]?.column <= column) point = query.points[next++];
    // A migration that could not be applied left nothing to measure.
    if (data.columns[column].status === "error" && point?.column !== column) point = undefined;
    const first = point?.column === column && onset(query, point);
    const last = list.at(-1);
    const alike = last && !first && !last.first && last.point?.state === point?.state && last.point?.label === point?.label;
    if (alike && (columns.length > WIDE || !query.points.length)) last.span++;
    else list.push({ place, point, first, span: 1 });
  }
  return list;
}

function cellOf(query, { place, point, first, span }) {
  const state = point?.state ?? "invalid";
  const label = query.points.length ? point?.label ?? "" : query.status;
  const fits = label.length * 7 + (first ? 20 : 6) <= span * cellWidth;
  return set(el(`div.cell.${state}${first ? ".onset" : ""}`, [first && MARKS[state], fits && label].filter(Boolean).join(" ")), {
    role: "gridcell", "aria-colindex": place + 2, "aria-colspan": span, "aria-label": `${state} ${label}`,
    "--span": span, "--heat": Math.log1p(point?.work ?? 0) / Math.log1p(mostWork),
  });
}

function lineOf(query) {
  const name = el(`div.name.${query.status}`, el("span.mark", MARKS[query.status]), el("span.title", query.name), el("span.figure", query.figure));
  set(name, { role: "rowheader", "aria-colindex": 1, title: `${query.name}, ${query.status}\n${query.place}` });
  return set(el("div.line", name, runs(query).map((run) => cellOf(query, run))), { role: "row" });
}

function topLine() {
  const steps = columns.map((i, place) => {
    const { name, status, outcome } = data.columns[i];
    // A timestamp would fill a narrow heading, and says less than the words after it.
    const short = name.replace(/\.(sql|go)$/, "").replace(cellWidth < 200 ? /^\d{10,}_/ : "", "");
    return set(el(`div.step.${status ?? ""}`, short), {
      role: "columnheader", "aria-colindex": place + 2, title: [name, outcome].filter(Boolean).join("\n"),
    });
  });
  const corner = set(el("div.name", el("span.title", "Query"), el("span.figure", "pages")), { role: "columnheader", "aria-colindex": 1 });
  return set(el("div.line.top", corner, steps), { role: "row" });
}

// draw lays the map out anew, and keeps the selection if it is still on show.
function draw(query = queries[at.row], column = columns[at.place] ?? -1) {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  queries = ranked.filter((q) => (q.eventful || !byId("eventful-queries").checked) && words.every((w) => `${q.name} ${q.place} ${q.status}`.toLowerCase().includes(w)));
  columns = byId("eventful-steps").checked ? eventfulColumns() : data.columns.map((_, i) => i);
  const room = map.clientWidth - Math.min(360, innerWidth * 0.45) - 20;
  const [least, most] = columns.length > WIDE ? [16, 64] : [64, 260];
  cellWidth = Math.max(least, Math.min(most, Math.floor(room / columns.length)));
  map.classList.toggle("narrow", cellWidth < 110 && columns.length > 4);
  set(map, { "--columns": columns.length, "--cell": `${cellWidth}px`, "--row": `${ROW}px` });
  map.replaceChildren(topLine(), ...queries.map(lineOf), cursor);
  byId("shown").textContent = queries.length < ranked.length ? `${queries.length} of ${ranked.length} queries` : "";
  select(Math.max(0, queries.indexOf(query)), columns.indexOf(column));
}

function select(row, place) {
  row = Math.max(-1, Math.min(row, queries.length - 1));
  place = Math.max(row < 0 ? 0 : -1, Math.min(place, columns.length - 1));
  at = { row, place };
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
  showDetail(queries[row], columns[place] ?? -1, reveal);
}

// reveal selects a cell, showing all again if the filters hide it.
function reveal(query, column) {
  if (!queries.includes(query)) [byId("filter").value, byId("eventful-queries").checked] = ["", false];
  draw(query, column);
  map.focus({ preventScroll: true });
}

// regressions lists the cells on show at which a query got worse or broke.
function regressions() {
  return queries.flatMap((q, row) => q.points.filter((p) => harmful(p) && onset(q, p)).map((p) => ({ row, place: columns.indexOf(p.column) })));
}

function jump(direction) {
  const cells = direction > 0 ? regressions() : regressions().reverse();
  const next = cells.find((c) => direction * (c.row - at.row || c.place - at.place) > 0) ?? cells[0];
  if (next) select(next.row, next.place);
}

function cellUnder(event) {
  const line = event.target.closest(".line");
  if (!line) return null;
  const x = event.clientX - line.getBoundingClientRect().left - line.firstChild.offsetWidth;
  return { row: [...map.children].indexOf(line) - 1, place: event.target.closest(".name") ? -1 : Math.floor(x / cellWidth) };
}

map.addEventListener("click", (event) => {
  const cell = cellUnder(event);
  if (cell) select(cell.row, cell.place);
});

map.addEventListener("mousemove", (event) => {
  if (!event.target.matches(".cell")) return;
  const { row, place } = cellUnder(event);
  event.target.title = `${queries[row].name}\n${data.columns[columns[place]]?.name}: ${event.target.ariaLabel}`;
});

map.addEventListener("keydown", (event) => {
  const move = (rows, places) => () => select(at.row + rows, at.place + places);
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

byId("overview").querySelector(".tools").addEventListener("input", () => draw());
addEventListener("resize", () => draw());

if (ranked.length) {
  byId("overview").hidden = byId("detail").hidden = false;
  byId("eventful-steps").parentNode.hidden = data.columns.every((c) => !c.file);
  const first = ranked[0];
  draw(first, first.blame?.find((b) => b.open)?.column ?? -1);
  byId("eventful-steps").checked = data.columns.length > 60 && eventfulColumns().length > 1;
  if (byId("eventful-steps").checked) draw();
  map.focus({ preventScroll: true, focusVisible: false });
}
