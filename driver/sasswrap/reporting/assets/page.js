// Draws the report from the JSON in #data. Whatever comes from a build is set as text, never as markup.
"use strict";
const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const { kernels, files, totals } = report;
const PAGE_ROWS = 100;
const MAX_NOTICES = 200;

function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), typeof properties === "string" ? { className: properties } : properties);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}
const number = new Intl.NumberFormat("en-US").format;
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const duration = (s) => (s < 1 ? `${Math.round(s * 1e3)} ms` : s < 600 ? `${s.toFixed(1)} s` : `${number(Math.round(s / 60))} min`);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const most = (values) => values.reduce((top, value) => Math.max(top, value), 0);
const badge = (word) => el("span", `badge ${word}`, word);
const figure = (value) => (value === undefined ? "gone" : value === null ? "any" : number(value));
const change = (old, now) => (old === now ? figure(old) : `${figure(old)} \u2192 ${figure(now)}`);
function groups(items, keysOf) {
  const found = new Map();
  for (const item of items) for (const key of keysOf(item)) (found.get(key) ?? found.set(key, []).get(key)).push(item);
  return found;
}

for (const file of files) Object.assign(file, { kernels: 0, sites: 0, words: `${file.source} ${file.output} ${file.cache}`.toLowerCase() });
for (const kernel of kernels) {
  const file = files[kernel.file], said = kernel.findings.map((f) => `${f.id} ${f.outcome} ${f.message ?? ""}`);
  kernel.after ??= kernel.before;
  kernel.sites = kernel.rewritten + kernel.found;
  kernel.words = [kernel.name, kernel.symbol, kernel.image, file.output, kernel.arch, ...said].join(" ").toLowerCase();
  file.kernels += 1;
  file.sites += kernel.sites;
}
const byName = new Intl.Collator("en", { numeric: true }).compare;
const byArch = [...groups(kernels, (k) => [k.arch])].sort((a, b) => byName(a[0], b[0]));
const resources = [...groups(kernels, (k) => Object.keys(k.before))].sort((a, b) => b[1].length - a[1].length).map(([name]) => name);

function drawSummary() {
  const { problems, warnings } = report;
  document.title = `sasswrap report ${report.project}`;
  byId("project").textContent = report.project;
  if (report.built) byId("built").textContent = `built ${new Date(report.built * 1e3).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`;
  byId("verdict").className = `badge ${report.ok ? "ok" : "problem"}`;
  byId("verdict").textContent = report.ok ? "No problems" : count(problems.length, "problem");
  const tile = (value, label, tone) => el("div", "card", el("b", tone && value !== "0" ? tone : {}, value), el("span", "muted", label));
  const edits = (sites, functions, verb, tone) => tile(number(sites || functions), `${sites ? "sites" : "functions"} ${verb}`, tone);
  byId("tiles").append(
    tile(number(totals.files), `files, ${number(totals.hits)} from the cache`),
    tile(number(totals.kernels), "functions matched"),
    totals.would_change && !totals.changed
      ? edits(totals.would_rewrite, totals.would_change, "to rewrite", "would-rewrite")
      : edits(totals.rewritten, totals.changed, "rewritten", "rewrote"),
    tile(number(totals.flagged), "flagged", "flagged"),
    tile(number(totals.declined), "declined", "declined"),
    tile(duration(report.time.seconds), `spent, ${duration(report.time.saved)} saved`),
  );
  for (const [title, texts] of [["Problem", problems], ["Warning", warnings]]) {
    const rest = texts.length > MAX_NOTICES ? [`and ${number(texts.length - MAX_NOTICES)} more, which sasswrap report --check lists`] : [];
    for (const text of [...texts.slice(0, MAX_NOTICES), ...rest]) byId("notices").append(el("li", title.toLowerCase(), el("b", {}, title), text));
  }
}

function chart(title, body, series) {
  const legend = el("div", "legend", series.map((name) => el("span", name, el("i", {}), name)));
  byId("charts").append(el("figure", "card", el("h2", {}, title), body, legend));
}

// Each row is a label, and the value of each series.
function barChart(title, rows, series, format = number) {
  if (!rows.length) return;
  const totalOf = (values) => sum(series.map((name) => values[name] ?? 0)), top = most(rows.map(([, values]) => totalOf(values)));
  const piece = (name, value) => value > 0 && el("i", { className: name, title: `${name}: ${format(value)}`, style: `width: ${(100 * value) / top}%` });
  const cells = rows.flatMap(([label, values]) => [
    el("span", { title: label }, label),
    el("div", "bar", series.map((name) => piece(name, values[name]) || null)),
    el("span", "muted", format(totalOf(values))),
  ]);
  chart(title, el("div", "bars", cells), series.filter((name) => rows.some(([, values]) => values[name])));
}

function histogram(resource) {
  const measured = kernels.filter((k) => k.before[resource] != null);
  if (!measured.length) return;
  const top = most(measured.map((k) => Math.max(k.before[resource], k.after[resource] ?? 0)));
  const width = 2 ** Math.max(0, Math.ceil(Math.log2((top + 1) / 10)));
  const bins = Array.from({ length: Math.floor(top / width) + 1 }, () => ({ before: 0, after: 0 }));
  const sides = measured.some((k) => k.before[resource] !== k.after[resource]) ? ["before", "after"] : ["after"];
  for (const k of measured) for (const side of sides) if (k[side][resource] != null) bins[Math.floor(k[side][resource] / width)][side] += 1;
  const tallest = most(bins.map((bin) => Math.max(bin.before, bin.after)));
  const column = (bin, side) => el("i", { className: side, title: count(bin[side], "function"), style: `height: ${(100 * bin[side]) / tallest}%` });
  const columns = bins.map((bin, n) => el("div", {}, el("div", "column", sides.map((side) => column(bin, side))), `${n * width}+`));
  chart(`Functions by ${resource}`, el("div", "columns", columns), sides.length > 1 ? sides : []);
}

function drawCharts() {
  barChart("Outcomes by block", report.blocks.map((block) => [block.id, block.outcomes]), report.outcomes);
  const sites = byArch.map(([arch, some]) => [arch, { rewrote: sum(some.map((k) => k.rewritten)), "would-rewrite": sum(some.map((k) => k.found)) }]);
  const outcomes = (some) => Object.fromEntries([...groups(some, (k) => [k.outcome])].map(([outcome, alike]) => [outcome, alike.length]));
  if (kernels.some((k) => k.sites)) barChart("Sites by architecture", sites, ["rewrote", "would-rewrite"]);
  else barChart("Outcomes by architecture", byArch.map(([arch, some]) => [arch, outcomes(some)]), report.outcomes);
  histogram(resources.find((name) => /^(registers|vgprs?)$/.test(name)) ?? "instructions");
  barChart("Where the time went", report.time.steps.map((step) => [step.name, { ran: step.seconds, saved: step.saved }]), ["ran", "saved"], duration);
  barChart("Where the steps ran", Object.entries(report.placements).map(([where, ran]) => [where, { ran }]), ["ran"]);
}

// Marks the words of `text` that are not in the same place in `other`.
function marked(text, other) {
  const split = (line) => line.split(/([\s,.]+)/), theirs = split(other);
  return split(text).map((word, n) => (n % 2 || !word || word === theirs[n] ? word : el("mark", {}, word)));
}

function diff(finding) {
  const row = (tone, lead, [text, control], [otherText, otherControl]) =>
    text && el("div", tone, el("span", "muted", lead), el("span", "text", marked(text, otherText)), el("span", "muted", marked(control, otherControl)));
  const rows = (finding.code ?? []).flatMap(([offset, old, now]) => [
    row("old", `${offset.toString(16).padStart(4, "0")} -`, old, now),
    row("new", `${offset.toString(16).padStart(4, "0")} +`, now, old),
  ]);
  for (const line of finding.lines ?? []) rows.push(el("div", { "-": "old", "+": "new" }[line[0]] ?? "muted", line));
  const rest = finding.code ? finding.sites - finding.code.length : 0;
  if (rest > 0) rows.push(el("div", "muted", `and ${number(rest)} more; sasswrap diff shows all`));
  return rows.length ? el("div", "diff", rows) : null;
}

function drawDetail(kernel) {
  if (!kernel) return byId("detail").replaceChildren(el("p", "muted", "No kernel is chosen."));
  const list = (pairs) => pairs.length > 0 && el("dl", {}, pairs.map(([name, values]) => el("div", {}, el("dt", {}, name), el("dd", {}, change(...values)))));
  const finding = (f) => el("section", {},
    el("h3", {}, f.id, badge(f.outcome), el("span", "muted", [f.sites && count(f.sites, "site"), `${f.mode} mode`].filter(Boolean).join(", "))),
    f.message && el("p", {}, f.message),
    f.removed && el("p", {}, "The pass deletes this function."),
    list(Object.entries(f.changes ?? {})),
    diff(f));
  byId("detail").replaceChildren(el("div", {},
    el("h2", { title: kernel.symbol }, kernel.name),
    el("p", "muted", `${kernel.arch} \u00b7 ${kernel.image} \u2192 ${files[kernel.file].output}`),
    list(Object.entries(kernel.before).map(([name, old]) => [name, [old, kernel.after[name]]])),
    (kernel.source ?? []).map((line) => el("p", {}, line)),
    kernel.findings.map(finding)));
  byId("detail").scrollTop = 0;
}

const text = (title, key, style = "") => ({ title, key, style, cell: key });
const path = (title, key) => ({ title, key, style: "path", cell: (row) => el("bdi", { dir: "ltr" }, key(row)) });
const amount = (title, key, cell = (row) => number(key(row))) => ({ title, key, style: "number", cell });
const resource = (name) => amount(name, (k) => k.after[name] ?? -1, (k) => (name in k.before ? change(k.before[name], k.after[name]) : ""));
const views = {
  kernels: {
    noun: "function",
    rows: kernels.sort((a, b) => b.sites - a.sites),
    sortedBy: 3,
    descending: false,
    columns: [
      text("function", (k) => k.name.replace(/^void /, ""), "name"),
      path("file", (k) => k.image),
      text("arch", (k) => k.arch),
      { title: "outcome", key: (k) => report.outcomes.indexOf(k.outcome), style: "", cell: (k) => badge(k.outcome) },
      amount("sites", (k) => k.sites, (k) => (k.sites ? number(k.sites) : "")),
      ...resources.slice(0, 4).map(resource),
    ],
    choose: drawDetail,
  },
  files: {
    noun: "file",
    rows: files,
    sortedBy: 5,
    descending: true,
    columns: [
      text("source", (f) => f.source, "name"),
      path("output", (f) => f.output),
      { ...text("cache", (f) => f.cache), cell: (f) => badge(f.cache) },
      amount("functions", (f) => f.kernels),
      amount("sites", (f) => f.sites),
      amount("time", (f) => f.seconds, (f) => duration(f.seconds)),
      amount("saved", (f) => f.saved, (f) => duration(f.saved)),
    ],
    choose(file) {
      byId("search").value = file.output;
      openView("kernels");
    },
  },
};
let view, ordered, matching, start;

function openView(name) {
  view = views[name];
  for (const other in views) byId(`tab-${other}`).setAttribute("aria-selected", other === name);
  byId("arch").disabled = byId("outcome").disabled = name !== "kernels";
  sort();
}

function sort() {
  const { key } = view.columns[view.sortedBy], sign = view.descending ? -1 : 1;
  ordered = [...view.rows].sort((a, b) => sign * (typeof key(a) === "string" ? byName(key(a), key(b)) : key(a) - key(b)));
  const heads = view.columns.map(({ title, style }, n) => {
    const onclick = () => {
      view.descending = n === view.sortedBy ? !view.descending : style === "number";
      view.sortedBy = n;
      sort();
      byId("table").tHead.querySelectorAll("button")[n].focus();
    };
    const head = el("th", { className: style, onclick }, el("button", {}, title));
    if (n === view.sortedBy) head.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
    return head;
  });
  byId("table").tHead.replaceChildren(el("tr", {}, heads));
  filter();
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/), arch = byId("arch").value, outcome = byId("outcome").value;
  const fits = (k) => (!arch || k.arch === arch) && (!outcome || k.findings.some((f) => f.outcome === outcome));
  matching = ordered.filter((row) => words.every((word) => row.words.includes(word)) && (view !== views.kernels || fits(row)));
  turnTo(0);
}

// Only one page of rows is in the document, however many kernels there are.
function turnTo(first) {
  start = first;
  const shown = matching.slice(start, start + PAGE_ROWS), body = byId("table").tBodies[0];
  body.replaceChildren(...shown.map((row) => {
    const cells = view.columns.map(({ style, cell, key }) => el("td", { className: style, title: /name|path/.test(style) ? key(row) : "" }, cell(row)));
    const line = el("tr", { tabIndex: 0 }, cells);
    line.onclick = () => {
      body.querySelector("[aria-current]")?.removeAttribute("aria-current");
      line.setAttribute("aria-current", true);
      view.choose(row);
    };
    line.onkeydown = (event) => {
      const target = { Enter: line, ArrowDown: line.nextSibling, ArrowUp: line.previousSibling }[event.key];
      if (!target) return;
      event.preventDefault();
      target.focus();
      if (view === views.kernels || target === line) target.click();
    };
    return line;
  }));
  byId("rows").scrollTop = 0;
  byId("count").textContent = (matching.length > PAGE_ROWS ? `${number(start + 1)}\u2013${number(start + shown.length)} of ` : "") + count(matching.length, view.noun);
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE_ROWS >= matching.length;
  if (view === views.kernels) shown.length ? body.firstChild.click() : drawDetail(null);
}

drawSummary();
drawCharts();
byId("arch").append(...byArch.map(([arch]) => el("option", { value: arch }, arch)));
byId("outcome").append(...report.outcomes.filter((o) => kernels.some((k) => k.findings.some((f) => f.outcome === o))).map((o) => el("option", {}, o)));
byId("search").oninput = byId("arch").onchange = byId("outcome").onchange = filter;
byId("previous").onclick = () => turnTo(start - PAGE_ROWS);
byId("next").onclick = () => turnTo(start + PAGE_ROWS);
for (const name in views) byId(`tab-${name}`).onclick = () => openView(name);
openView("kernels");
