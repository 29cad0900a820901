// The table of a dataset's columns, where each has a type and can be left out. The service renders it.

import { showPart } from "../core/dom.js";
import { isObject, withKey } from "./values.js";

const typesOf = (spec) => (isObject(spec.types) ? spec.types : {});
const ignoredBy = (spec) => (Array.isArray(spec.ignore) ? spec.ignore : []);
const nameOf = (control) => JSON.parse(control.closest("[data-column]").dataset.column);

/** No step may name the label or a column that is left out. A step that names only that one stays, and says so. */
export function withoutColumn(spec, name) {
  if (!Array.isArray(spec.steps)) return spec;
  const names = (step) =>
    Array.isArray(step?.columns) && step.columns.length > 1 && step.columns.includes(name);
  const without = (step) => ({ ...step, columns: step.columns.filter((each) => each !== name) });
  return { ...spec, steps: spec.steps.map((step) => (names(step) ? without(step) : step)) };
}

/** `edit` applies a function to the spec. `turn` is called when the address asks for other columns. */
export function columnTable(area, edit, turn) {
  area.addEventListener("change", ({ target }) => {
    if (!target.closest("[data-column]")) return;
    const [name, { value, checked }] = [nameOf(target), target];
    edit((spec) => {
      if (target.type === "checkbox") {
        const ignore = [...ignoredBy(spec).filter((each) => each !== name), ...(checked ? [] : [name])];
        return withKey(
          checked ? spec : withoutColumn(spec, name),
          "ignore",
          ignore.length ? ignore : undefined,
        );
      }
      const types = withKey(typesOf(spec), name, value || undefined);
      return withKey(spec, "types", Object.keys(types).length ? types : undefined);
    });
  });

  function open(event, search) {
    event.preventDefault();
    history.replaceState(null, "", location.pathname + search);
    turn();
  }
  area.addEventListener("click", (event) => event.target.search && open(event, event.target.search));
  area.addEventListener("submit", (event) =>
    open(event, `?${new URLSearchParams(new FormData(event.target))}`),
  );

  return {
    show(spec) {
      const [types, ignored] = [typesOf(spec), ignoredBy(spec)];
      for (const row of area.querySelectorAll("[data-column]")) {
        const [name, use, type] = [nameOf(row), row.querySelector("input"), row.querySelector("select")];
        const declared = Object.hasOwn(types, name);
        [use.checked, use.disabled] = [!ignored.includes(name), name === spec.target];
        type.value = declared ? types[name] : "";
        type.options[0].text = declared ? "auto" : type.options[0].dataset.detected;
        row.classList.toggle("left-out", !use.checked);
        row.classList.toggle("label", use.disabled);
      }
    },

    /** The control that had the focus has it again, and a search that is being typed stays. */
    replace(html) {
      const focused = area.contains(document.activeElement) && document.activeElement;
      showPart(area, html);
      const again = [...area.querySelectorAll("[aria-label]")].find(
        (each) => each.ariaLabel === focused.ariaLabel,
      );
      if (again?.type === "search") again.value = focused.value;
      again?.focus();
    },
  };
}
