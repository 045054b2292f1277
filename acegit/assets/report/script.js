"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const PAGE = 50;
const WINDOW = 20;
const SIZE = "#57606a";
const COLOURS = ["#0969da", "#bf5b04", "#1b7c83", "#bf3989"];
const MARKS = {
  merge: { symbol: "diamond", color: "#8250df", size: 11 },
  revert: { symbol: "x", color: "#cf222e", size: 11 },
  refine: { symbol: "triangle-down", color: "#1a7f37", size: 10 },
};

// Plotly reads its labels as a kind of HTML, links included.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const count = (number) => number.toLocaleString("en");
const signed = (number) => (number > 0 ? "+" : "") + number.toFixed(3).replace("-", "\u2212");
const label = (commit) => `${commit.id}, ${commit.day}<br>${plain(commit.subject)}`;

function element(tag, text, className) {
  const made = document.createElement(tag);
  made.textContent = text;
  if (className) made.className = className;
  return made;
}

function plot(id, traces, layout) {
  const shared = {
    margin: { t: 30, r: 10, b: 45, l: 85 },
    font: { family: "system-ui, sans-serif" },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    hovermode: "closest",
  };
  const config = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]] };
  Plotly.newPlot(id, traces, { ...shared, ...layout }, config);
}

function axis(title, more) {
  return { title: { text: title }, rangemode: "tozero", zeroline: false, gridcolor: "#eaeef2", ...more };
}

function drawHistory() {
  const commits = data.commits.map((commit, index) => ({ ...commit, x: index + 1 }));
  const scored = data.series.length > 0;
  const along = (some, y, text, more) => ({
    x: some.map((commit) => commit.x),
    y: some.map(y),
    hovertext: some.map((commit) => label(commit) + text(commit)),
    hoverinfo: "text",
    mode: "markers",
    ...more,
  });
  const traces = data.series.map(({ title, points }, index) => {
    const color = COLOURS[index % COLOURS.length];
    const some = points.map(([at, score, low, high, n]) => ({ ...commits[at], score, low, high, n }));
    const said = (p) => `<br>${p.score.toFixed(3)} (${p.low.toFixed(2)} to ${p.high.toFixed(2)}, n=${p.n})`;
    const reach = { array: some.map((p) => p.high - p.score), arrayminus: some.map((p) => p.score - p.low) };
    return along(some, (p) => p.score, said, {
      name: plain(title),
      mode: "lines+markers",
      yaxis: "y4",
      line: { color, dash: "dot", width: 1.5 },
      error_y: { ...reach, color, thickness: 1, width: 3 },
      visible: index < COLOURS.length || "legendonly",
    });
  });
  const sized = commits.filter((commit) => commit.tokens !== undefined);
  for (const [field, yaxis] of [["tokens", "y2"], ["bullets", "y"]]) {
    const size = (commit) => commit[field];
    const said = (commit) => `<br>bullets: ${count(commit.bullets)}, tokens: ${count(commit.tokens)}`;
    const shared = { yaxis, showlegend: field === "tokens" };
    traces.push(
      along(sized.filter((c) => c.mainline), size, said, {
        ...shared, name: "size", legendgroup: "main", mode: "lines+markers",
        line: { color: SIZE, shape: "hv" }, marker: { size: 4 },
      }),
      along(sized.filter((c) => !c.mainline), size, said, {
        ...shared, name: "size on a branch", legendgroup: "branch", marker: { color: "#afb8c1", size: 5 },
      }),
    );
  }
  for (const [kind, marker] of Object.entries(MARKS)) {
    const some = commits.filter((commit) => commit.kind === kind);
    traces.push(along(some, () => 0, () => "", { name: kind, yaxis: "y3", marker }));
  }
  const bands = scored ? [[0, 0.2], [0.26, 0.46], [0.48, 0.54]] : [[0, 0.4], [0.48, 0.88], [0.9, 1]];
  const whole = { tickformat: ",d" };
  const few = (most) => (most < 6 ? { dtick: 1 } : {});
  document.getElementById("unscored").hidden = scored;
  plot("history", traces, {
    height: scored ? 600 : 380,
    xaxis: axis("commits that changed the playbook, oldest first", { ...whole, ...few(commits.length), rangemode: "normal" }),
    yaxis: axis("bullets", { domain: bands[0], ...whole, ...few(Math.max(...sized.map((c) => c.bullets))) }),
    yaxis2: axis("tokens", { domain: bands[1], ...whole }),
    yaxis3: { domain: bands[2], visible: false, fixedrange: true },
    yaxis4: axis("score", { domain: [0.56, 1], range: [0, 1.04] }),
  });
}

function drawTraining() {
  const scores = data.training;
  if (scores.length < 2) return;
  document.getElementById("learning").hidden = false;
  const mean = (some) => some.reduce((sum, score) => sum + score) / some.length;
  const y = scores.map((_, index) => mean(scores.slice(Math.max(0, index + 1 - WINDOW), index + 1)));
  plot("training", [{ x0: 1, y, mode: "lines", line: { color: COLOURS[0] }, hoverinfo: "x+y" }], {
    height: 230,
    xaxis: axis("samples"),
    yaxis: axis(`mean of the last ${WINDOW}`, { range: [0, 1.04] }),
  });
}

function drawServed() {
  if (!data.served.length) return;
  document.getElementById("production").hidden = false;
  const commits = [...new Set(data.served.map((day) => day.commit))];
  const traces = commits.map((commit, index) => {
    const days = data.served.filter((day) => day.commit === commit);
    const color = COLOURS[index % COLOURS.length];
    const reach = { array: days.map((d) => d.high - d.score), arrayminus: days.map((d) => d.score - d.low) };
    return {
      name: plain(commit),
      x: days.map((day) => new Date(day.time * 1000).toISOString()),
      y: days.map((day) => day.score),
      hovertext: days.map((day) => `${plain(commit)}<br>${day.score.toFixed(3)} (n=${count(day.n)})`),
      hoverinfo: "text",
      mode: "lines+markers",
      line: { color },
      error_y: { ...reach, color, thickness: 1, width: 3 },
    };
  });
  plot("served", traces, {
    height: 300,
    showlegend: commits.length <= 12,
    xaxis: axis("UTC", { type: "date", rangemode: "normal" }),
    yaxis: axis("score", { range: [0, 1.04] }),
  });
}

function drawRollouts() {
  const section = document.getElementById("rollouts");
  section.hidden = !data.rollouts.length;
  for (const { title, text, points } of data.rollouts) {
    const chart = document.createElement("div");
    section.append(element("h3", title), element("p", text, "hint"), chart);
    const [x, difference, low, high] = [0, 1, 2, 3].map((column) => points.map((point) => point[column]));
    const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "x+y" };
    const traces = [
      { ...edge, y: low },
      { ...edge, y: high, fill: "tonexty", fillcolor: "#0969da26" },
      { ...edge, y: difference, line: { color: COLOURS[0] } },
    ];
    plot(chart, traces, {
      height: 260,
      showlegend: false,
      xaxis: axis("rated episodes"),
      yaxis: axis("branch minus base", { zeroline: true, zerolinecolor: SIZE, range: [-1, 1] }),
    });
  }
}

function textCell(text) {
  const shown = element("div", text, "text");
  shown.dir = "auto";
  return shown;
}

function lessonCell(row) {
  const reasoning = data.reasonings[row.reasoning];
  const parts = [reasoning.includes(row.why) ? "" : row.why, reasoning].filter(Boolean);
  if (!parts.length) return [textCell(row.content)];
  const details = document.createElement("details");
  details.append(element("summary", "Reasoning"), textCell(parts.join("\n\n")));
  if (row.commit) details.append(element("small", `Commit ${row.commit}`));
  return [textCell(row.content), details];
}

function effectCell(row) {
  if (row.effect === undefined) return [element("small", "not measured")];
  const verdict = row.proven ? "hurts" : row.low > 0 ? "helps" : "";
  return [
    element("span", signed(row.effect), verdict),
    element("small", `${signed(row.low)} to ${signed(row.high)}`),
    ...(row.proven ? [element("small", "proven harmful", "hurts")] : []),
  ];
}

function productionCell({ worth }) {
  if (!worth) return [element("small", "not measured")];
  const verdict = { worse: "hurts", better: "helps" }[worth.verdict];
  return [
    element("span", signed(worth.effect), verdict),
    element("small", `${signed(worth.low)} to ${signed(worth.high)}`),
    element("small", `withheld from ${count(worth.withheld)}`),
    ...(worth.verdict === "worse" ? [element("small", "proven harmful", "hurts")] : []),
  ];
}

// Only one page of rows is ever in the document, which is what keeps 10,000 of them quick.
function table(id, rows, columns, searched, hint, sortedBy) {
  const section = document.getElementById(id);
  const find = (selector) => section.querySelector(selector);
  const texts = new Map(rows.map((row) => [row, searched(row).join("\n").toLowerCase()]));
  const collator = new Intl.Collator("en", { numeric: true });
  let [order, direction, first, matching] = [rows, 1, 0, rows];
  find(".hint").textContent = hint;
  if (!rows.length) find(".bar").style.display = find(".scroll").style.display = "none";

  function show() {
    const lines = matching.slice(first, first + PAGE).map((row) => {
      const line = element("tr", "", row.proven || row.worth?.verdict === "worse" ? "proven" : "");
      for (const { key, cell } of columns) {
        line.appendChild(element("td", "", key)).append(...(cell ? cell(row) : [row[key].toLocaleString("en")]));
      }
      return line;
    });
    find("tbody").replaceChildren(...lines);
    const range = `${count(first + 1)} to ${count(first + lines.length)} of ${count(matching.length)}`;
    find("output").textContent = lines.length ? range : "no match";
    find(".previous").disabled = first === 0;
    find(".next").disabled = first + PAGE >= matching.length;
  }

  function search() {
    const words = find("input").value.toLowerCase().split(/\s+/);
    matching = order.filter((row) => words.every((word) => texts.get(row).includes(word)));
    first = 0;
    show();
  }

  function sort({ key, descending }) {
    const header = find(`th.${key}`);
    direction = header.hasAttribute("aria-sort") ? -direction : descending ? -1 : 1;
    find("th[aria-sort]")?.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
    const known = rows.filter((row) => row[key] !== undefined);
    known.sort((a, b) => direction * compare(a[key], b[key]));
    order = known.concat(rows.filter((row) => row[key] === undefined));
    search();
  }

  for (const column of columns) {
    const header = find("thead tr").appendChild(element("th", "", column.key));
    header.appendChild(element("button", column.title)).onclick = () => sort(column);
  }
  find("input").oninput = search;
  const turn = (rowsOn) => () => {
    first += rowsOn;
    show();
  };
  find(".previous").onclick = turn(-PAGE);
  find(".next").onclick = turn(PAGE);
  if (sortedBy) sort({ key: sortedBy });
  else show();
}

const idColumn = { key: "id", title: "Id", cell: (row) => [row.id, element("small", row.pinned ? "pinned" : "")] };
const inProduction = data.bullets.some((row) => row.worth);
const votes = [
  { key: "helpful", title: "Helpful", descending: true },
  { key: "harmful", title: "Harmful", descending: true },
];
table(
  "bullets",
  data.bullets,
  [
    idColumn,
    { key: "section", title: "Section" },
    { key: "content", title: "Lesson", cell: lessonCell },
    ...votes,
    { key: "effect", title: "Effect", cell: effectCell },
    ...(inProduction ? [{ key: "production", title: "In production", cell: productionCell }] : []),
  ],
  (row) => [row.id, row.section, row.content, row.why, data.reasonings[row.reasoning]],
  data.effectsTitle
    ? `Votes are a model's opinion. An effect is the score with the bullet minus the score without it, with its 95% interval, on ${data.effectsTitle}.`
    : "Votes are a model's opinion. To measure each bullet's effect on the score, run `acegit ablate DATA`.",
  inProduction ? "production" : data.effectsTitle && "effect",
);
table(
  "rejected",
  data.rejected,
  [
    idColumn,
    { key: "content", title: "Lesson", cell: (row) => [textCell(row.content)] },
    { key: "reason", title: "Reason", cell: (row) => [textCell(row.reason)] },
    ...votes,
  ],
  (row) => [row.id, row.section, row.content, row.reason],
  data.rejected.length
    ? "A person turned these down, so they are not learned again. `acegit restore ID` brings one back."
    : "Nothing has been turned down.",
);
drawHistory();
drawServed();
drawRollouts();
drawTraining();
