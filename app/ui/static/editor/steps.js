// The list of steps: a card for each, with its form, its place in the order, and its errors.

import { button, element, fill, note } from "../core/dom.js";
import { schemaForm } from "./fields.js";
import { isObject, withKey } from "./values.js";

const NAMED_COLUMNS = 4;

function inBrief({ kind, columns, ...options }) {
  const names = Array.isArray(columns) ? columns : [];
  const more =
    names.length > NAMED_COLUMNS ? ` and ${(names.length - NAMED_COLUMNS).toLocaleString("en")} more` : "";
  const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const set = Object.entries(options).map(([key, value]) => `${key} ${[value].flat().map(plain).join(", ")}`);
  return [names.slice(0, NAMED_COLUMNS).join(", ") + more, ...set].filter(Boolean).join(" · ").slice(0, 240);
}

/** `edit(change, undoable)` applies a function to a copy of the list of steps. */
export function stepList(root, kinds, edit, columns) {
  const [list, chooser, summary] = ["[data-steps]", "#kind", "[data-summary]"].map((each) =>
    root.querySelector(each),
  );
  const byKind = new Map(kinds.map((each) => [each.kind, each]));
  let cards = [];

  async function move(card, by, control) {
    const from = cards.indexOf(card);
    if (!cards[from + by]) return;
    const swap = (items) => items.splice(from + by, 0, ...items.splice(from, 1));
    await edit((steps) => [steps, cards].forEach(swap));
    control.focus();
  }

  async function remove(card) {
    const at = cards.indexOf(card);
    await edit((steps) => [steps, cards].forEach((items) => items.splice(at, 1)), true);
    ((cards[at] ?? cards[at - 1])?.heading ?? chooser).focus();
  }

  function makeCard(kindName) {
    const kind = byKind.get(kindName);
    const brief = element("span", "muted small");
    const heading = element("summary", "", element("strong", "", String(kindName ?? "no kind")), " ", brief);
    const [details, errors] = [element("details", "", heading), element("div", { hidden: true })];
    const [up, down] = [-1, 1].map((by) =>
      button(by < 0 ? "↑" : "↓", ({ target }) => move(card, by, target)),
    );
    const controls = [up, down, button("✕", () => remove(card))];
    const item = element("li", "card", details, element("div", "order", ...controls), errors);
    let form, step, faulty;

    // A pipeline can have hundreds of steps, so a form is made when it is first opened.
    function open() {
      details.open = true;
      if (form || !kind) return;
      const set = (key, value) =>
        edit((steps) => (steps[cards.indexOf(card)] = withKey(steps[cards.indexOf(card)], key, value)));
      form = schemaForm(kind.schema, set, columns);
      const { kind: _, ...example } = kind.example;
      const sample = element(
        "p",
        "muted small",
        "For example ",
        element("code", "", JSON.stringify(example)),
      );
      details.append(
        element(
          "div",
          "stack",
          element("p", "small", kind.summary.replaceAll("`", "")),
          form.element,
          sample,
        ),
      );
      sample.hidden = !Object.keys(example).length;
      form.show(step);
      form.mark(faulty ?? []);
    }
    details.ontoggle = () => details.open && open();

    function show(value, at, count) {
      step = isObject(value) ? value : {};
      brief.textContent = inBrief(step);
      form?.show(step);
      item.id = `step-${at + 1}`;
      item.ariaLabel = `Step ${at + 1}, ${kindName}`;
      ["Move step # up", "Move step # down", "Remove step #"].forEach(
        (text, which) => (controls[which].ariaLabel = controls[which].title = text.replace("#", at + 1)),
      );
      [up.ariaDisabled, down.ariaDisabled] = [at === 0, at === count - 1];
    }

    function showFaults(faults) {
      const said = faults.map((each) =>
        each.detail.replace(/^\/steps\/\d+\/?(\S*?)(?: \(\w+\))?: /, (_, key) => key && `${key}: `),
      );
      fill(errors, ...[...new Set(said)].map((text) => note("bad", text)));
      item.classList.toggle("faulty", faults.length > 0);
      faulty = faults.map((each) => each.pointer.split("/")[3]);
      form?.mark(faulty);
    }

    const card = { kindName, item, heading, open, show, showFaults };
    return card;
  }

  for (const family of new Set(kinds.map((each) => each.family))) {
    const options = kinds.filter((each) => each.family === family).map((each) => new Option(each.kind));
    chooser.append(element("optgroup", { label: family }, ...options));
  }
  chooser.onchange = () => (summary.textContent = byKind.get(chooser.value).summary.replaceAll("`", ""));
  chooser.onchange();
  root.querySelector("[data-add]").onclick = async () => {
    if (!(await edit((steps) => steps.push({ kind: chooser.value })))) return;
    cards.at(-1).open();
    cards.at(-1).heading.focus();
  };

  return {
    /** Cards stay where they can, and with them what is open and what has the focus. */
    show(steps) {
      cards = steps.map((step, at) =>
        cards[at] && cards[at].kindName === step?.kind ? cards[at] : makeCard(step?.kind),
      );
      cards.forEach((card, at) => card.show(steps[at], at, steps.length));
      const items = cards.map((card) => card.item);
      if (items.length !== list.children.length || items.some((item, at) => item !== list.children[at])) {
        list.replaceChildren(...items);
      }
    },

    /** Put each fault at its step, and give the numbers of those steps. */
    showFaults(faults) {
      const placeOf = (fault) => Number(fault.pointer?.match(/^\/steps\/(\d+)/)?.[1]);
      cards.forEach((card, at) => card.showFaults(faults.filter((each) => placeOf(each) === at)));
      return [...new Set(faults.map(placeOf))].filter((at) => cards[at]).map((at) => at + 1);
    },
  };
}
