// A form made from a JSON Schema, so a new kind of step or a new option needs no code here.

import { element } from "../core/dom.js";
import { choicesOf, parseValue, same, showValue, takes, wordsOf } from "./values.js";

let made = 0;

function checkbox(schema, set) {
  const control = element("input", { type: "checkbox" });
  control.onchange = () => set(control.checked === Boolean(schema.default) ? undefined : control.checked);
  return { control, show: (value) => (control.checked = Boolean(value ?? schema.default)) };
}

function select(schema, set) {
  const words = wordsOf(schema);
  const usual = new Option(schema.default == null ? "" : `${schema.default} (default)`, "");
  const control = element("select", "", usual, ...words.map((word) => new Option(word)));
  control.onchange = () => set(words[control.selectedIndex - 1]);
  return { control, show: (value) => (control.selectedIndex = words.indexOf(value) + 1) };
}

function textField(schema, set) {
  const long = takes(schema, "object") || choicesOf(schema).some((each) => takes(each.items, "string"));
  const control = element(long ? "textarea" : "input", { spellcheck: false, autocomplete: "off" });
  const usual = [null, "", [], {}].some((each) => same(each, schema.default)) ? undefined : schema.default;
  const layout = takes(schema, "array")
    ? "a, b, …"
    : takes(schema, "object")
      ? "name: value, one a line"
      : "";
  control.placeholder = usual === undefined ? layout : showValue(usual, schema);
  if (long) control.rows = 1;
  control.oninput = () => set(parseValue(control.value, schema));
  function show(value) {
    if (!same(parseValue(control.value, schema), value)) control.value = showValue(value, schema);
  }
  return { control, show, wide: long };
}

function controlFor(schema, set) {
  const choices = choicesOf(schema).filter((each) => each.type !== "null");
  if (choices.every((each) => wordsOf(each).length)) return select(schema, set);
  const isSwitch = choicesOf(schema).every((each) => each.type === "boolean");
  return (isSwitch ? checkbox : textField)(schema, set);
}

/** A list to pick from, which adds each pick to a field of names. */
function picker(field, schema, set, names, label) {
  const list = element(
    "select",
    { className: "picker", ariaLabel: `Add to ${label}` },
    new Option("Add…", ""),
  );
  const offer = () => list.length > 1 || list.append(...names().map((name) => new Option(name, name)));
  let byArrow = false;
  function add() {
    const current = parseValue(field.control.value, schema) ?? [];
    if (!list.value || !Array.isArray(current)) return;
    const value = [...new Set([...current, list.value])];
    field.show(value);
    set(value);
    list.value = "";
  }
  list.onfocus = list.onpointerenter = offer;
  list.onblur = () => (list.length = 1);
  list.onpointerdown = () => (byArrow = false);
  // Keys move through a closed select, so there Enter adds.
  list.onkeydown = (event) => {
    byArrow = event.key !== "Enter";
    if (!byArrow && list.value) (event.preventDefault(), add());
  };
  list.onchange = () => byArrow || add();
  return list;
}

/** Names for the browser to offer in a field that takes one. */
function suggestions(control, names) {
  const list = element("datalist", { id: `${control.id}-names` });
  control.setAttribute("list", list.id);
  control.onfocus = () => list.replaceChildren(...names().map((name) => new Option(name, name)));
  return list;
}

/**
 * `set(key, value)` is called on each edit, with undefined for a field that is back at its default.
 * `columns()` gives the names to offer. `show(values)` leaves alone a field that already means its value.
 */
export function schemaForm({ properties, required, $defs }, set, columns) {
  const form = element("div", "fields roomy");
  const fields = new Map();
  for (const [key, written] of Object.entries(properties)) {
    const schema = { ...$defs[written.$ref?.split("/").pop()], ...written };
    if ("const" in schema || schema.type === "null") continue;
    const setOwn = (value) => set(key, value);
    const field = controlFor(schema, setOwn);
    const id = (field.control.id = `field-${(made += 1)}`);
    const words = choicesOf(schema).flatMap((each) => wordsOf(each.items));
    const names = words.length ? () => words : ["columns", "ignore", "by"].includes(key) && columns;
    const extra = names && field.wide ? [picker(field, schema, setOwn, names, key)] : [];
    if (columns && !field.wide && /(^|_)by$/.test(key)) extra.push(suggestions(field.control, columns));
    const help = element("small", { id: `${id}-help` }, (schema.description ?? "").replaceAll("`", ""));
    field.control.setAttribute("aria-describedby", help.id);
    const label = element("label", { htmlFor: id }, required.includes(key) ? `${key} (required)` : key);
    const line = element("div", "row nowrap", field.control, ...extra);
    form.append(element("div", field.wide ? "field wide" : "field", label, line, help));
    fields.set(key, field);
  }
  return {
    element: form,
    keys: [...fields.keys()],
    show: (values) => fields.forEach((field, key) => field.show(values[key])),
    mark: (keys) =>
      fields.forEach((field, key) => (field.control.ariaInvalid = keys.includes(key) ? "true" : null)),
  };
}

/** Fill the select of the label column. A name that is no column is kept, for the service to explain. */
export function showTargets(select, names, chosen, none) {
  const all = chosen == null || names.includes(chosen) ? names : [...names, String(chosen)];
  const signature = JSON.stringify(all);
  if (select.signature !== signature) {
    select.replaceChildren(new Option(none, ""), ...all.map((name) => new Option(name, name)));
    select.signature = signature;
  }
  select.value = chosen ?? "";
}
