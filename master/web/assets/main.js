// Asks the master for its views, over and over, while the page can be seen.
import {byId, clock, fill, make} from "./dom.js";
import {showEvents, showHeadline, showOverview, showPlan, showTable} from "./sections.js";

const INTERVAL_MS = 2000;
const PATIENCE_MS = 8000;

class Standby extends Error {}

let busiest;  // The table that is shown until the reader picks one.
let firstRegion = "";
let round = 0;
let timer;

async function view(name, query = {}) {
  const reply = await fetch(`view/${name}?${new URLSearchParams(query)}`, {signal: AbortSignal.timeout(PATIENCE_MS)});
  const body = await reply.json();
  if ("standby_for" in body) throw new Standby(body.standby_for);
  return body;
}

function chooseTable(tables) {
  const picked = new URLSearchParams(location.hash.slice(1)).get("table");
  if (tables.some((table) => table.name === picked)) return picked;
  const current = tables.find((table) => table.name === busiest);
  const top = tables.reduce((a, b) => b.load > a.load ? b : a, current ?? tables[0]);
  if (!current?.load) busiest = top?.name;
  return busiest;
}

function showTrouble(error) {
  document.body.classList.add("stale");
  if (!(error instanceof Standby)) {
    return showHeadline("bad", "The master does not answer",
        make("div", "", "Region servers go on serving without it, but nothing fails over."));
  }
  if (!error.message) return showHeadline("bad", "No master is active");
  const link = make("a", "", error.message);
  link.href = `${location.protocol}//${error.message}/`;
  showHeadline("warn", "This master is a standby", make("div", "", "The active one is at ", link));
}

// A later round makes this one's answers out of date.
async function update(own) {
  const overview = await view("overview", {tables: byId("table-filter").value});
  if (own !== round) return;
  const table = chooseTable(overview.tables.items);
  document.querySelector("main").hidden = false;
  document.body.classList.remove("stale");
  byId("detail").hidden = !table;
  showOverview(overview, table);
  fill("updated", `as of ${clock(Date.now())}`);
  for (const [show, name, query] of [
    ...(table ? [[showTable, "table", {name: table, row: byId("row").value, region: firstRegion}]] : []),
    [showEvents, "events", {kind: byId("kind").value}],
    [showPlan, "plan"],
  ]) {
    const body = await view(name, query);
    if (own !== round) return;
    show(body);
  }
}

async function refresh() {
  const own = ++round;
  clearTimeout(timer);
  if (document.hidden) return;
  await update(own).catch((error) => own === round && showTrouble(error));
  if (own === round) timer = setTimeout(refresh, INTERVAL_MS);
}

function turnTo(region) {
  firstRegion = region;
  refresh();
}

byId("table-filter").oninput = byId("kind").onchange = document.onvisibilitychange = refresh;
byId("row").oninput = () => turnTo("");
byId("next").onclick = () => turnTo(byId("next").value);
byId("first").onclick = window.onhashchange = () => {
  byId("row").value = "";
  turnTo("");
};
refresh();
