// Each part of the page, from the master's view of it.
import {heatMap, regionBar} from "./charts.js";
import {
  bound, byId, fill, grid, hint, key, make, moment, more, number, plural, serverName, size, whole,
} from "./dom.js";

export function showHeadline(level, headline, ...details) {
  byId("health").className = level;
  fill("health", make("strong", "", headline), ...details);
  document.title = level === "good" ? "regiondb" : `${headline} - regiondb`;
}

function showHealth({problems}) {
  if (problems.count === 0) return showHeadline("good", "Healthy");
  const critical = problems.items[0].critical;
  const lines = problems.items.map(({text, advice}) => make("li", "", text, ...(advice ? [hint(advice)] : [])));
  showHeadline(critical ? "bad" : "warn", critical ? "Some rows are unavailable" : "Serving, with warnings",
      make("ul", "", ...lines), ...more(problems));
}

function showServers({servers, masters, gateways}) {
  const others = [
    ...masters.map((master) => `master ${master.id} at ${master.address} (${master.active ? "active" : "standby"})`),
    ...gateways.map((gateway) => `gateway ${gateway.id} at ${gateway.address}`),
  ];
  fill("servers", grid(whole(servers), [
    ["Server", (s) => serverName(s.id)],
    ["Address", (s) => s.address],
    ["State", (s) => make("span", s.well ? "good" : "bad", s.state)],
    ["Rack", (s) => s.rack],
    ["Label", (s) => s.label],
    ["Leads", (s) => number(s.leads), "number"],
    ["Holds", (s) => number(s.holds), "number"],
    ["Data", (s) => size(s.bytes), "number"],
    ["Disk left", (s) => s.room === null ? "" : size(s.room), "number"],
    ["Operations/s", (s) => number(s.load), "number"],
  ], "None has joined."), hint(`Also ${others.join("; ")}.`));
}

function tableEntry(table, chosen) {
  const link = make("a", "key", table.name);
  link.href = "#" + new URLSearchParams({table: table.name});
  if (table.name === chosen) link.setAttribute("aria-current", "true");
  const facts = [plural(table.regions, "region"), size(table.bytes), `${number(table.load)} operations/s`];
  if (table.snapshot_of) facts.push(`a snapshot of ${table.snapshot_of}`);
  if (!table.enabled) facts.push("disabled");
  return make("div", "table",
      make("div", "", link, make("span", "", facts.join(" · ")),
          make("span", "hint", "families ", key(table.families.join(", ")))),
      regionBar(table));
}

// Canvases cannot be compared, so these are drawn again only when their data has changed.
const drawn = new Map();
function draw(id, data, children) {
  const text = JSON.stringify(data);
  if (drawn.get(id) !== text) byId(id).replaceChildren(...children());
  drawn.set(id, text);
}

const withReason = ({text, reason}) => [text, ...(reason ? [hint(reason)] : [])];

export function showOverview(view, chosen) {
  const {totals, tables} = view;
  showHealth(view);
  fill("totals", [plural(totals.tables, "table"), plural(totals.regions, "region"), size(totals.bytes),
    `${number(totals.load)} operations/s`].join(" · "));
  showServers(view);
  draw("tables", [tables, chosen], () => tables.count === 0 ? [make("p", "empty", "No tables.")] :
    [...tables.items.map((table) => tableEntry(table, chosen)), ...more(tables)]);
  fill("hot", grid(view.hot_rows, [
    ["Row", (r) => [key(r.row), ...(r.advice ? [hint(r.advice)] : [])]],
    ["Table", (r) => key(r.table), "tight"],
    ["Server", (r) => serverName(r.server)],
    ["Per second", (r) => number(r.per_second), "number"],
  ], "No row stands out."));
  fill("work", grid(view.work, [["Table", (w) => key(w.table), "tight"], ["What, and why", withReason]], "None."));
  const mode = {auto: "It acts by itself.", propose: "It waits for: regiondb balance", off: "It is off."};
  fill("mode", view.balancing ? "It is balancing now." : mode[view.balancer]);
}

export function showTable(view) {
  if (view.error) return fill("regions", make("p", "bad", view.error));
  fill("detail-name", key(view.name));
  draw("heat", [view.name, view.bands, view.times], () => [heatMap(view)]);
  fill("regions", grid(whole(view.regions), [
    ["Region", (r) => r.id],
    ["Start", (r) => bound(r.start)],
    ["End", (r) => bound(r.end)],
    ["Led by", (r) => serverName(r.server)],
    ["In sync", (r) => r.replicas.join(", ")],
    ["State", (r) => r.state],
    ["Size", (r) => size(r.bytes), "number"],
    ["Operations/s", (r) => number(r.load), "number"],
  ], ""));
  byId("next").disabled = view.next === null;
  byId("next").value = view.next ?? "";
}

export function showPlan(view) {
  fill("plan", view.waiting ? make("p", "empty", `No plan yet: ${view.waiting}.`) : grid(view, [
    ["Region", (m) => [key(m.table), ` ${m.region}`, hint(m.reason)]],
    ["From", (m) => m.from ? serverName(m.from) : ""],
    ["To", (m) => serverName(m.to)],
    ["Copies", (m) => m.bytes === null ? "nothing" : size(m.bytes), "number"],
  ], "Nothing to move."));
}

export function showEvents(events) {
  fill("events", grid(whole(events.reverse()), [
    ["Time", (e) => moment(e.time), "tight"],
    ["Kind", (e) => e.kind, "tight"],
    ["Table", (e) => key(e.table), "tight"],
    ["What happened", (e) => e.text],
    ["Why", (e) => e.reason],
  ], "Nothing yet."));
}
