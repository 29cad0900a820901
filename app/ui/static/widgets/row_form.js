// One row through a version, typed or pasted, beside the curl command that sends the same.

import { call, ROOT } from "../core/api.js";
import { copyOnClick, element, fill, onSubmit, optionsOf, showPart } from "../core/dom.js";
import { load, remember, save } from "../core/drafts.js";

const SHOWN_FIELDS = 24;
const NARROW_NAME = 20; // characters
const FOR_FILES = ["header_row", "delimiter"];

const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const csvLine = (cells) => cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(";");

/** What is not valid JSON for its type goes as text, and the service reads it or says what is wrong. */
function jsonCell(text, type) {
  if (text === "") return "null";
  try {
    if (["number", "boolean", "vector"].includes(type) && JSON.parse(text) !== undefined) return text;
  } catch {}
  return JSON.stringify(text);
}

/** `fields` are each input's name, type and example. */
export function rowForm(form, { version, fields, keyed }) {
  const [area, search, command, result] = ["[data-fields]", "[data-search]", "pre", "[data-result]"].map(
    (each) => form.querySelector(each),
  );
  const typed = new Map(load(`row ${version}`) ?? []);
  const hasCommas = () => form.elements.decimal.value === ",";

  function textOf([name, type, example]) {
    if (typed.has(name)) return typed.get(name);
    const text = typeof example === "string" ? example : example === null ? "" : JSON.stringify(example);
    return type === "number" && hasCommas() ? text.replace(".", ",") : text;
  }

  function request() {
    const [pasted, options] = [form.elements.pasted.value, optionsOf(form)];
    if (pasted.trim()) return { options, body: pasted, type: "text/plain" };
    const forCells = options.filter(([name]) => !FOR_FILES.includes(name));
    if (hasCommas()) {
      // JSON has no decimal commas.
      const body = `${csvLine(fields.map(([name]) => name))}\n${csvLine(fields.map(textOf))}\n`;
      return { options: [...forCells, ["delimiter", ";"], ["header_row", "1"]], body, type: "text/csv" };
    }
    const cells = fields.map((field) => `${JSON.stringify(field[0])}:${jsonCell(textOf(field), field[1])}`);
    return { options: forCells, body: `{"rows":[{${cells}}]}`, type: "application/json" };
  }

  const address = (path, options) => `${path}${options.length ? `?${new URLSearchParams(options)}` : ""}`;

  function update() {
    const { options, body, type } = request();
    command.textContent = [
      `curl ${forShell(address(`${ROOT}/v1/featurizers/${version}/transform`, options))}`,
      ...(keyed ? ['-H "Authorization: Bearer $FEATURIZERS_API_KEY"'] : []),
      `-H 'Content-Type: ${type}' --data-raw ${forShell(body)}`,
    ].join(" \\\n  ");
    area.inert = type === "text/plain";
    result.replaceChildren(element("p", "card muted", "Press Transform to see this row's features."));
    fill(form.querySelector("[data-status]"));
  }

  function showFields() {
    const wanted = search.firstElementChild.value.trim().toLowerCase();
    const shown = fields.filter(([name]) => name.toLowerCase().includes(wanted)).slice(0, SHOWN_FIELDS);
    const counts = [shown, fields].map((each) => each.length.toLocaleString("en"));
    search.lastElementChild.textContent = `${counts.join(" of ")} inputs. All are sent.`;
    const labels = shown.map((field) => {
      const [name, type] = field;
      const oninput = ({ target }) => save(`row ${version}`, [...typed.set(name, target.value)]);
      const input = element("input", { value: textOf(field), placeholder: "missing", oninput });
      const className = ["text", "vector"].includes(type) || name.length > NARROW_NAME ? "wide" : "";
      return element("label", className, element("span", "", name), input);
    });
    area.replaceChildren(...labels);
  }

  remember(form, `row options ${version}`);
  search.hidden = fields.length <= SHOWN_FIELDS;
  form.addEventListener("input", ({ target }) => {
    if (search.contains(target) || target.name === "decimal") showFields();
    if (!search.contains(target)) update();
  });
  showFields();
  update();
  copyOnClick(form.querySelector("[data-copy]"), command);
  onSubmit(form, async () => {
    const [{ options, body, type }, sent] = [request(), command.textContent];
    const sending = { method: "POST", body, headers: { "Content-Type": type } };
    const html = await (await call(address(`/ui/featurizers/${version}/row`, options), sending)).text();
    if (sent === command.textContent) showPart(result, html); // else the row was edited meanwhile
  });
}
