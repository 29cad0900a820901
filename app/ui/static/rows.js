// Sending rows to a version: one from a form, or a file whose result the service renders.

import { call, callJson } from "./api.js";
import { attempt, element, note, onFile, onSubmit, progressBar } from "./dom.js";

const SHOWN_FEATURES = 500;

/** With `preload`, the same address first gives the result for the training rows. */
export function sendRows(widget, { to, preload }) {
  const result = widget.querySelector("[data-result]");

  async function display(caption, request, show) {
    show(progressBar(caption));
    result.querySelectorAll(".js-plotly-plot").forEach((chart) => window.Plotly.purge(chart));
    result.replaceChildren();
    result.innerHTML = await (await call(to, request)).text(); // the service's templates have escaped it
    result.dispatchEvent(new Event("rendered", { bubbles: true }));
    show();
  }

  onFile(widget, (file, show) => display(`Reading ${file.name}`, { method: "POST", body: file }, show));
  if (preload) attempt(widget, (show) => display("Reading the training data", {}, show));
}

/** What is not valid JSON for its type goes as text, and the service reads it or says what is wrong. */
function cell({ value, dataset: { type } }) {
  if (value === "") return null;
  if (!["number", "boolean", "vector"].includes(type)) return value;
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(route, body, keyed) {
  const key = keyed ? ['-H "Authorization: Bearer $FEATURIZERS_API_KEY"'] : [];
  return [`curl ${quoted(location.origin + route)}`, ...key, `--json ${quoted(JSON.stringify(body))}`].join(
    " \\\n  ",
  );
}

function featureTable({ columns, data: [values] }) {
  const many = columns.length > SHOWN_FEATURES;
  const features = columns.map((name, at) => [name, values[at]]).filter(([, value]) => !many || value);
  const rows = features
    .slice(0, SHOWN_FEATURES)
    .map(([name, value]) =>
      element("tr", "", element("td", "", name), element("td", "number", String(value))),
    );
  const count = `${rows.length.toLocaleString("en")} of ${columns.length.toLocaleString("en")}`;
  const caption = many ? `Feature (${count}, without zeros and gaps)` : "Feature";
  const head = element("tr", "", element("th", "", caption), element("th", "number", "Value"));
  return element("div", "card flush scroll", element("table", "tight", head, ...rows));
}

export function tryRow(form, { route, keyed }) {
  const fields = [...form.querySelectorAll("[data-column]")];
  const body = () => ({
    rows: [Object.fromEntries(fields.map((each) => [JSON.parse(each.dataset.column), cell(each)]))],
  });
  const [command, result, copy] = ["pre", "[data-result]", "[data-copy]"].map((each) =>
    form.querySelector(each),
  );
  const update = () => {
    command.textContent = curl(route, body(), keyed);
    copy.textContent = "Copy the command";
  };
  form.addEventListener("input", update);
  update();
  copy.addEventListener("click", async () => {
    getSelection().selectAllChildren(command);
    // Browsers have no clipboard for plain HTTP to another host. The selection is then there to copy.
    const copied = await navigator.clipboard?.writeText(command.textContent).then(
      () => true,
      () => false,
    );
    copy.textContent = copied ? "Copied" : "Selected";
  });
  onSubmit(form, async () => {
    result.replaceChildren();
    const reply = await callJson(route, { method: "POST", json: body() });
    const warnings = reply.warnings.filter((each) => each.code !== "absent_column").slice(0, 5);
    result.replaceChildren(...warnings.map((each) => note("warn", each.detail)), featureTable(reply));
  });
}
