
// The address holds the selection, the filter and the toggles, so that a link,
// a reload and Back all return to them: #query=ID&at=00090_cleanup.sql&hide=queries.

const TOGGLES = { queries: "eventful-queries", migrations: "eventful-steps" };

function writeAddress({ query, column }, step) {
  const hide = Object.keys(TOGGLES).filter((name) => byId(TOGGLES[name]).checked).join(" ");
  const fields = { query: query?.id, at: data.columns[column]?.name, filter: byId("filter").value, hide };
  const hash = `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
  if (hash === location.hash) return;
  try {
    history[step ? "pushState" : "replaceState"](null, "", hash);
  } catch {
    // A sandboxed frame has no history, and Safari limits how often it may change.
  }
}

// readAddress sets the filter and the toggles, and returns the selection if the report has it.
function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  byId("filter").value = fields.get("filter") ?? "";
  for (const [name, id] of Object.entries(TOGGLES)) byId(id).checked = !!fields.get("hide")?.includes(name);
  const query = data.queries.find((q) => q.id === fields.get("query")) ?? data.queries.find((q) => q.name === fields.get("query"));
  const column = data.columns.findIndex((c) => c.name === fields.get("at"));
  return query || column >= 0 ? { query, column } : null;
}
