
// The panel under the heat map: a query's verdict, a query at one step, or a step.

const harmful = (point) => point.state === "worse" || point.state === "broken";
const pointAt = (query, column) => query.points.findLast((p) => p.column <= column);

// A point's mark says what happened at its very column. These are the ones that decide a verdict.
const decisive = (mark) => ["worse", "broken", "healed"].includes(mark);
const MARK_ORDER = ["broken", "worse", "grew", "healed", "gained", "replanned", "valid", ""];
const WORDS = { replanned: "new plan", valid: "now valid", invalid: "not valid yet" };

const pill = (word) => el(`span.pill.${word}`, WORDS[word] ?? word);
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
function planPair(pair, beforeTitle, afterTitle, harm = false) {
  if (!pair.before && !pair.after) return null;
  const [before, after] = [data.plans[pair.before], data.plans[pair.after]];
  const most = before.concat(after).reduce((m, n) => Math.max(m, n.own ?? 0), 1);
  return el(harm ? "div.pair.plans.harm" : "div.pair.plans",
    pair.before && pair.before !== pair.after && panel(beforeTitle, planTree(before, pair.removed, "removed", most)),
    panel(pair.before === pair.after ? "Plan, unchanged" : afterTitle, planTree(after, pair.added, "added", most)));
}

function migrationSource(column, blames) {
  if (!column.sql) return null;
  const culprit = (line) => blames.some((b) => b.line && line >= b.line && line < b.line + b.lines);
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

function blameLine(blame) {
  const tone = blame.open ? "bad" : "warn";
  return [el(`p.blame.${tone}`, blame.text), blame.statement && el(`pre.box.statement.${tone}`, blame.statement), blame.effect && el("p", `${blame.effect}.`)];
}

const blamesAt = (query, column) => (query.blame ?? []).filter((b) => b.column === column);

function verdictDetail(query) {
  const failed = query.status === "failed" || query.status === "accepted";
  return [
    el("div.heading", el("h2", query.name), pill(query.status), el("span.soft", query.place)),
    el("div.pair", el("div.stack", (query.blame ?? []).map(blameLine), rowList(query.rows)), fixBoxes(query)),
    planPair(query.verdict, "Before", query.verdict.before ? "After" : "Plan", failed),
    query.production && planPair(query.production, "Before, estimated under production statistics", "Now, estimated under production statistics", false),
    querySource(query),
  ];
}

const when = (index) => (data.columns[index].file ? `after ${data.columns[index].name}` : index === data.base ? "at the base" : "on the empty database");

// cellDetail compares a cell with the one before it, and the base with the lock.
function cellDetail(query, index, reveal) {
  const point = pointAt(query, index);
  // A run without migrations has only the verdict to tell.
  if (!point || data.columns.every((c) => !c.file)) return verdictDetail(query);
  if (data.columns[index].status === "error" && point.column !== index) return columnDetail(index, reveal);
  const column = data.columns[index];
  const heading = (word, ...remark) => el("div.heading", el("h2", query.name), pill(word), el("span.soft", remark),
    button("button", `Verdict: ${query.status}`, () => reveal(query, -1)));
  const blames = blamesAt(query, index);
  const sources = el("div.pair", migrationSource(column, blames), querySource(query));
  if (point.column !== index) {
    return [
      heading(point.state === "healed" ? "ok" : point.state, `unchanged by ${column.name}; as it was `, button("button.link", when(point.column), () => reveal(query, point.column))),
      rowList(point.steady),
      planPair({ before: point.after, after: point.after }),
      sources,
    ];
  }
  const [before, after] = column.file ? [`Before ${column.name}`, `After ${column.name}`] : ["Locked", `Plan ${when(index)}`];
  return [
    heading(point.mark || point.state, when(index)),
    el("div.pair", el("div.stack", blames.map(blameLine), rowList(point.rows)), blames.some((b) => b.current) && fixBoxes(query)),
    planPair(point, before, after, harmful(point)),
    sources,
  ];
}

// columnDetail lists what a migration did to the queries, the worst first.
function columnDetail(index, reveal) {
  const column = data.columns[index];
  const effects = data.queries
    .flatMap((query) => query.points.filter((p) => p.column === index && p.summary).map((point) => ({ query, point, mark: point.mark ?? (point.before ? "" : "valid") })))
    .sort((a, b) => MARK_ORDER.indexOf(a.mark) - MARK_ORDER.indexOf(b.mark));
  const list = el("ul.effects", effects.map(({ query, point, mark }) =>
    el("li", button("button.link", query.name, () => reveal(query, index)), pill(mark || point.state), el("span.what", point.summary))));
  const blames = data.queries.flatMap((query) => blamesAt(query, index));
  const distinct = [...new Map(blames.map((b) => [b.text + b.effect, b])).values()];
  const quiet = column.file && column.status !== "error" && el("p.soft", "It changed no query's plan or pages.");
  return [
    el("div.heading", el("h2", column.name), column.status && pill(column.status), el("span.soft", column.outcome)),
    el("div.pair", el("div.stack", distinct.map((b) => blameLine({ ...b, text: b.text.replace(`${column.file}:`, "line ") })), effects.length ? list : quiet, rowList(column.rows)), migrationSource(column, blames)),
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
