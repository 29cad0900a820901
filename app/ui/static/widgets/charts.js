// Draws the charts that the service describes. Plotly reads its text as HTML, so all of it goes through `safe`.

const COLORS = [
  "#4c78d8",
  "#f0913a",
  "#35a07a",
  "#c85a8e",
  "#8468c9",
  "#d9b92e",
  "#3fb0c9",
  "#9a6b4f",
  "#d95350",
  "#7d8a9e",
];
const [MUTED, GRID, MARK] = ["#5d6778", "#edf0f4", "#1b2230"];
const VERDICTS = {
  stable: { color: COLORS[0] },
  drifted: { color: "#d95350", pattern: { shape: "/", size: 6, solidity: 0.7 } },
  "too few to tell": { color: "#b5bdcc" },
};
const LABEL_LENGTH = 22;
const LONG_LABEL_LENGTH = 40; // in a heatmap, which makes room for its labels
const MOST_TICKS = 40;
const DAY_SECONDS = 86_400;
const PIXELS = { row: 14, column: 11, character: 5.6, phone: 640 };

const safe = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Long names often differ only at their end, so the middle gives way. */
function short(text, most = LABEL_LENGTH) {
  const letters = [...text];
  if (letters.length <= most) return safe(text);
  return safe(`${letters.slice(0, most / 2).join("")}…${letters.slice(1 - most / 2).join("")}`);
}

const number = (value) =>
  value === null ? "missing" : String(Number(value.toPrecision(Math.abs(value) < 1e5 ? 7 : 12)));
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const sum = (values) => values.reduce((total, each) => total + each, 0);
const color = (at) => COLORS[at % COLORS.length];

/** An axis of names. They are placed by position, or Plotly would merge repeats and take some for dates. */
function namedAxis(labels, ticks = [...labels.entries()], most = MOST_TICKS, length = LABEL_LENGTH) {
  const shown = ticks.filter((_, at) => at % Math.max(Math.ceil(ticks.length / most), 1) === 0);
  return {
    tickvals: shown.map(([at]) => at),
    ticktext: shown.map(([, text]) => short(text, length)),
    showgrid: false,
  };
}

function histogram({ edges, series, cutPoints, dates }) {
  const step =
    edges[1] - edges[0] > 1e-12 * Math.abs(edges[0]) ? edges[1] - edges[0] : Math.abs(edges[0]) / 100 || 1;
  const place = (value) => (dates ? value * 1000 : value);
  const label = (value) =>
    dates ? new Date(place(value)).toISOString().slice(0, 16).replace("T", " ") : number(value);
  const spans = [
    `below ${label(edges[0])}`,
    ...edges.map((edge, at) =>
      at + 1 in edges ? `${label(edge)} to ${label(edges[at + 1])}` : `from ${label(edge)}`,
    ),
  ];
  // The first and last counts are of all that lies beyond the edges. They stand apart, and are hatched.
  const centre = (at) => edges[0] + step * (at - 0.5 - 0.5 * (at === 0) + 0.5 * (at === edges.length));
  const traces = series.map(({ name, counts }, index) => {
    const bars = [...counts.keys()].filter((at) => counts[at]);
    const shares = bars.map((at) => counts[at] / sum(counts));
    const shape = bars.map((at) => (at === 0 || at === edges.length ? "/" : ""));
    return {
      type: "bar",
      name,
      x: bars.map((at) => place(centre(at))),
      y: shares,
      // A batch stands narrow and solid in front of the training bars.
      width: place(step) * (index ? 0.45 : 0.92),
      marker: {
        color: color(index),
        opacity: [series.length > 1 ? 0.5 : 0.8, 1][index],
        pattern: { shape, size: 5 },
      },
      hovertext: bars.map((at, bar) => `${name}, ${spans[at]}: ${percent(shares[bar])}`),
    };
  });
  const line = { color: MARK, width: 1.25, dash: "dot" };
  const shapes = cutPoints.map((at) => ({
    type: "line",
    x0: place(at),
    x1: place(at),
    yref: "paper",
    y0: 0,
    y1: 1,
    line,
  }));
  return [
    traces,
    {
      barmode: "overlay",
      shapes,
      xaxis: { type: dates ? "date" : "linear", showgrid: false },
      yaxis: { tickformat: ".0%" },
    },
  ];
}

/** Each series as shares of itself, side by side; or `stacked`, as shares of each label's total. */
function bars({ labels, ticks, series, stacked }) {
  const totals = labels.map((_, at) => sum(series.map((each) => each.counts[at])));
  const traces = series.map(({ name, counts }, index) => {
    const shares = counts.map((count, at) => count / ((stacked ? totals[at] : sum(counts)) || 1));
    const hovertext = labels.map(
      (label, at) => `${safe(name)}, ${safe(label)}: ${percent(shares[at])} (${counts[at]})`,
    );
    return {
      type: "bar",
      name: short(name),
      y: shares,
      hovertext,
      marker: { color: color(index), opacity: 0.8 },
    };
  });
  return [
    traces,
    {
      barmode: stacked ? "stack" : "group",
      xaxis: namedAxis(labels, ticks, ticks ? 6 : MOST_TICKS),
      yaxis: { tickformat: ".0%" },
    },
  ];
}

/** A bar for each window of served rows, in the colour of its verdict. */
function timeline({ windows, seconds, span }) {
  const time = (at) => new Date(at * 1000).toISOString().slice(0, 19); // without a zone, Plotly leaves it in UTC
  const traces = Object.entries(VERDICTS).map(([name, marker]) => {
    const own = windows.filter((each) => each.verdict === name);
    return {
      type: "bar",
      name,
      marker,
      x: own.map((each) => time(each.start + seconds / 2)),
      y: own.map((each) => each.rows),
      width: 920 * seconds,
      hovertext: own.map((each) => safe(each.caption)),
    };
  });
  const tickformat = span[1] - span[0] > 5 * DAY_SECONDS ? "%b %d" : "%H:%M\n%b %d";
  const ticks = { ticks: "outside", tickcolor: GRID, tickangle: 0, tickformat };
  const few = windows.every((each) => each.rows < 5);
  return [
    traces.filter((each) => each.x.length),
    {
      barmode: "overlay",
      showlegend: true,
      xaxis: { type: "date", range: span.map(time), showgrid: false, ...ticks },
      yaxis: few ? { dtick: 1 } : {},
    },
  ];
}

/** `shades` run from 0 to 1. `values` are what hovering shows, and `written` puts them in the cells too. */
function heatmap({ columns, ticks, rows, shades, values, gray, written, square, titles = [] }) {
  const gap = Math.max(columns.length, rows.length) > 80 ? 0 : 1;
  const trace = {
    type: "heatmap",
    z: shades,
    zmin: 0,
    zmax: 1,
    xgap: gap,
    ygap: gap,
    showscale: false,
    colorscale: gray
      ? [
          [0, "#f1f2f4"],
          [1, MARK],
        ]
      : [
          [0, "#f3f6fd"],
          [1, "#2f5bd0"],
        ],
    hovertext: values.map((row, y) =>
      row.map((value, x) => `${safe(rows[y])}<br>${safe(columns[x])}<br>${number(value)}`),
    ),
    ...(written && { text: values.map((row) => row.map(number)), texttemplate: "%{text}" }),
  };
  const [across, down] = titles.map((text) => ({ text, standoff: 8 }));
  const length = rows.length > 12 && innerWidth > PIXELS.phone ? LONG_LABEL_LENGTH : LABEL_LENGTH;
  const labels = PIXELS.character * Math.min(Math.max(...rows.map((each) => each.length)), length);
  const upright = square && columns.length > 6;
  const cell = written ? 34 : square ? PIXELS.row : PIXELS.row + 4;
  const size = {
    height: `${Math.max(rows.length * cell, 120) + 60 + (square ? labels * (upright ? 1 : 0.5) : 30)}px`,
    minWidth: `${columns.length * (written ? 30 : square ? PIXELS.column : 7) + labels + 40}px`,
    maxWidth: square ? `${columns.length * (written ? 90 : 22) + labels + 60}px` : "",
  };
  const xaxis = namedAxis(columns, ticks, square ? Infinity : 20, square ? length : LABEL_LENGTH);
  return [
    [trace],
    {
      xaxis: { ...xaxis, title: across, ...(upright && { tickangle: -90, tickfont: { size: 10 } }) },
      yaxis: { ...namedAxis(rows, undefined, Infinity, length), title: down, autorange: "reversed" },
    },
    size,
  ];
}

const KINDS = { bars, heatmap, histogram, timeline };
let loading;

/** Plotly is large, so only a page with a chart loads it, and only once the rest is up. */
function plotly() {
  loading ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), {
      src: new URL("../plotly.js", import.meta.url),
      onerror: reject,
    });
    script.onload = () => resolve(window.Plotly);
    const fetchIt = () => document.head.append(script);
    if (document.readyState === "complete") fetchIt();
    else addEventListener("load", fetchIt);
  });
  return loading;
}

export async function chart(target, description) {
  const [traces, { xaxis, yaxis, ...rest }, size] = KINDS[description.kind](description);
  Object.assign(target.style, size);
  const axis = {
    automargin: true,
    fixedrange: true,
    zeroline: false,
    ticklabeloverflow: "allow",
    gridcolor: GRID,
  };
  const layout = {
    margin: { t: 4, r: 4, b: 4, l: 4 },
    font: { family: getComputedStyle(target).fontFamily, size: 11, color: MUTED },
    showlegend: traces.length > 1 && traces.length <= COLORS.length,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal", itemwidth: 30 },
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
    ...rest,
  };
  const library = await plotly();
  await new Promise((resume) => setTimeout(resume)); // a chart a task, so that the page stays responsive
  if (!target.isConnected) return;
  const drawn = traces.map((trace) => ({ ...trace, hoverinfo: "text" }));
  await library.newPlot(target, drawn, layout, { displayModeBar: false, responsive: true });
}
