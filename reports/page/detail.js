
// The panel under the heat map: a query's verdict, a query at one step, or a step.

const harmful = (point) => point.state === "worse" || point.state === "broken";
const pointAt = (query, column) => query.points.findLast((p) => p.column <= column);

// onset reports whether a query got worse, broke or healed at this very point.
function onset(query, point) {
  if (point.state === "ok" || point.state === "invalid") return false;
  return pointAt(query, point.column - 1)?.state !== point.state || !!query.blame?.some((b) => b.column === point.column);
}

const pill = (word) => el(`span.pill.${word}`, word);
const panel = (title, box) => el("div.panel", el("h3", title), set(box, { tabindex: 0 }));

function rowList(rows = []) {
  return rows.length && el("dl.rows", rows.map((r) => (r.label ? [el(`dt.${r.tone ?? ""}`, r.label), el("dd", r.text)] : el("dd.wide", r.text))));
}

function planTree(nodes, marked, mark, most) {
  if (!nodes.length) return el("p.box.soft", "No plan");
  const marks = new Set(marked);
  return el("ol.box", nodes.map((n, i) => set(
    el(marks.has(i) ? `li.node.${mark}` : "li.node",
      el("div.head", el("b", n.label), el("span.soft", n.figures)),
      (n.details ?? []).map((line) => el("div.soft", line)),
      n.own && set(el("div.bar"), { "--share": n.own / most, title: `${n.own} pages in this node itself` })),
    { "--depth": n.depth },
  )));
}

// planPair puts two trees side by side, their bars on one scale.
function planPair(pair, beforeTitle, afterTitle, harm) {
  if (!pair.before && !pair.after) return null;
  const [before, after] = [data.plans[pair.before], data.plans[pair.after]];
  const most = before.concat(after).reduce((m, n) => Math.max(m, n.own ?? 0), 1);
  return el(harm ? "div.pair.plans.harm" : "div.pair.plans",
    pair.before && pair.before !== pair.after && panel(beforeTitle, planTree(before, pair.removed, "removed", most)),
    panel(pair.before === pair.after ? "Plan, unchanged" : afterTitle, planTree(after, pair.added, "added", most)));
}

function migrationSource(column, blame) {
  if (!column.sql) return null;
  const culprit = (line) => blame?.line && line >= blame.line && line < blame.line + blame.lines;
  return panel(column.file, el("ol.box.source", column.sql.trimEnd().split("\n").map((text, i) => el(culprit(i + 1) ? "li.culprit" : "li", text))));
}

const querySource = (query) => query.sql && panel(query.place, el("pre.box.source", query.sql));

function fixBox(fix) {
  const copy = async (node) => {
    await navigator.clipboard.writeText(fix.sql);
    node.textContent = "Copied";
  };
  return el("div.fix", fix.sql && navigator.clipboard && button("button", "Copy", copy),
    el("b", "Fix: "), fix.text, fix.sql && el("pre", fix.sql), fix.proof && el("div.soft", fix.proof));
}

const fixBoxes = (query) => query.fixes && el("div.stack", query.fixes.map(fixBox));

// blameLine quotes the statement unless the migration is on show with it marked.
function blameLine(blame, quote) {
  return [el(blame.open ? "p.blame.bad" : "p.blame.warn", blame.text), quote && blame.statement && el("pre.box", blame.statement)];
}

function verdictDetail(query) {
  const failed = query.status === "failed";
  return [
    el("div.heading", el("h2", query.name), pill(query.status), el("span.soft", query.place)),
    el("div.pair", el("div.stack", (query.blame ?? []).map((b) => blameLine(b, true)), rowList(query.rows)), fixBoxes(query)),
    planPair(query.verdict, "Before", query.verdict.before ? "After" : "Plan", failed),
    query.production && planPair(query.production, "Before, estimated under production statistics", "Now, estimated under production statistics", false),
    querySource(query),
  ];
}

function cellDetail(query, index, reveal) {
  const point = pointAt(query, index);
  // A run without migrations has only the verdict to tell.
  if (!point || data.columns.every((c) => !c.file)) return verdictDetail(query);
  if (data.columns[index].status === "error" && point.column !== index) return columnDetail(index, reveal);
  const column = data.columns[point.column];
  const blames = (query.blame ?? []).filter((b) => b.column === point.column);
  const when = point.column ? `after ${column.name}` : "at the base";
  return [
    el("div.heading", el("h2", query.name), pill(point.state),
      el("span.soft", point.column === index ? when : `unchanged by ${data.columns[index].name}; as it was ${when}`),
      button("button", `Verdict: ${query.status}`, () => reveal(query, -1))),
    el("div.pair",
      el("div.stack", blames.map((b) => blameLine(b, !column.sql)), rowList(point.rows)),
      harmful(point) && blames.every((b) => b.open) && fixBoxes(query)),
    planPair(point, point.column ? `Before ${column.name}` : "Locked", point.column ? `After ${column.name}` : "At the base", harmful(point)),
    el("div.pair", migrationSource(column, blames[0]), querySource(query)),
  ];
}

function columnDetail(index, reveal) {
  const column = data.columns[index];
  const links = data.queries.flatMap((query) => {
    const point = pointAt(query, index);
    if (point?.column !== index || !onset(query, point)) return [];
    return button(harmful(point) ? "button.bad" : "button.good", `${query.name}: ${point.state}`, () => reveal(query, index));
  });
  return [
    el("div.heading", el("h2", column.name), column.status && pill(column.status), el("span.soft", column.outcome)),
    links.length && el("div.links", links),
    rowList(column.rows),
    migrationSource(column),
  ];
}

// showDetail takes no query for a column's heading, and column -1 for a query's
// name. reveal(query, column) moves the selection.
function showDetail(query, column, reveal) {
  const parts = !query ? columnDetail(column, reveal) : column < 0 ? verdictDetail(query) : cellDetail(query, column, reveal);
  byId("detail").replaceChildren(...parts.filter(Boolean));
  for (const box of byId("detail").querySelectorAll(".box")) {
    const marked = box.querySelector(".culprit, .added, .removed");
    if (marked) box.scrollTop = marked.offsetTop - box.clientHeight / 3;
  }
}
