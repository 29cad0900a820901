// The form of a new evaluation: presets, existing versions and specs as candidates.

import { Problem } from "../core/api.js";
import { button, element, fill } from "../core/dom.js";
import { load, remember, save } from "../core/drafts.js";
import { jobForm } from "../core/jobs.js";
import { schemaForm, showTargets } from "./fields.js";
import { parseSpec } from "./spec_text.js";
import { withKey } from "./values.js";
import { toYaml } from "./yaml.js";

const keyOf = (dataset) => `evaluation ${dataset}`;
const draftOf = (dataset) => load(keyOf(dataset)) ?? { settings: {}, versions: [], specs: [], models: {} };

function addSpec(draft, stem, text) {
  let name = stem;
  for (let number = 2; draft.specs.some((each) => each.name === name); number += 1)
    name = `${stem} ${number}`;
  draft.specs.push({ name, text });
}

/** Bring the editor's spec along. Its `shared` keys hold for all candidates. A preset is one of them anyway. */
export function proposeCandidate(dataset, spec, shared, isPreset) {
  const draft = draftOf(dataset);
  let own = spec;
  for (const key of shared) {
    draft.settings = withKey(draft.settings, key, spec[key]);
    own = withKey(own, key, undefined);
  }
  const text = toYaml(own);
  if (!isPreset && !draft.specs.some((each) => each.text === text)) addSpec(draft, "my pipeline", text);
  save(keyOf(dataset), draft);
}

export function evaluate(form, { dataset, columns, modelForms, readingForm, settingsForm }) {
  const part = (name) => form.querySelector(`[data-${name}]`);
  const [target, version] = ["#target", "#version"].map((each) => form.querySelector(each));
  const draft = draftOf(dataset);
  const keep = () => save(keyOf(dataset), draft);
  const set = (key, value) => ((draft.settings = withKey(draft.settings, key, value)), keep());

  const ticked = (name) => new FormData(form).getAll(name);

  function modelOptions([kind, schema]) {
    const fields = schemaForm(schema, (key, value) => {
      draft.models[kind] = withKey(draft.models[kind] ?? {}, key, value);
      keep();
    });
    fields.show(draft.models[kind] ?? {});
    const made = element(
      "details",
      "",
      element("summary", "", `Options of ${kind}`),
      element("div", "card", fields.element),
    );
    const showIfTicked = () => (made.hidden = !ticked("model").includes(kind));
    form.addEventListener("change", showIfTicked);
    showIfTicked();
    return made;
  }

  function specCard(spec) {
    const bind = (key) => ({
      value: spec[key],
      oninput: ({ target }) => ((spec[key] = target.value), keep()),
    });
    const name = element("input", {
      className: "grow",
      ariaLabel: "Name of the candidate",
      required: true,
      ...bind("name"),
    });
    const text = element("textarea", { rows: 8, spellcheck: false, ariaLabel: "Spec", ...bind("text") });
    const remove = button("Remove", () => {
      if (!confirm(`Remove the spec “${spec.name}”?`)) return;
      draft.specs.splice(draft.specs.indexOf(spec), 1);
      show();
      part("add-spec").focus();
    });
    return element("div", "card stack", element("div", "row nowrap", name, remove), text);
  }

  function versionButton(ref) {
    const remove = () => (
      (draft.versions = draft.versions.filter((each) => each !== ref)),
      show(),
      version.focus()
    );
    return button(`${ref} ✕`, remove, `Remove ${ref}`);
  }

  function show() {
    keep();
    fill(part("specs"), ...draft.specs.map(specCard));
    fill(part("versions"), ...draft.versions.map(versionButton));
  }

  function addVersion() {
    const ref = version.value.trim();
    if (ref && !draft.versions.includes(ref)) draft.versions.push(ref);
    version.value = "";
    show();
  }

  async function request() {
    addVersion(); // one that was typed and not added yet
    const specs = draft.specs.map(async ({ name, text }) => [
      name,
      await parseSpec(text).catch((error) =>
        Promise.reject(new Problem({ detail: `${name}: ${error.message}` })),
      ),
    ]);
    const candidates = [
      ...ticked("preset").map((preset) => [preset, { preset }]),
      ...draft.versions.map((ref) => [ref, { from: ref }]),
      ...(await Promise.all(specs)),
    ];
    const names = candidates.map(([name]) => name);
    const twice = names.find((name, at) => names.indexOf(name) !== at);
    if (twice) throw new Problem({ detail: `Two candidates are named “${twice}”. Rename the spec.` });
    if (!names.length) throw new Problem({ detail: "Choose at least one preset, version or spec." });
    const chosen = ticked("model").map((kind) => ({ kind, ...draft.models[kind] }));
    const models = chosen.length ? chosen : undefined;
    const sources = { dataset, test_dataset: form.elements.test_dataset.value || undefined };
    const json = { ...draft.settings, ...sources, candidates: Object.fromEntries(candidates), models };
    return { route: "/v1/evaluations", json };
  }

  for (const [name, schema] of [
    ["settings", settingsForm],
    ["reading", readingForm],
  ]) {
    const fields = schemaForm(schema, set, () => columns);
    fields.show(draft.settings);
    part(name).append(element("div", "card", fields.element));
    if (fields.keys.some((key) => key in draft.settings)) part(name).open = true;
  }
  showTargets(target, columns, draft.settings.target, "choose one");
  target.onchange = () => set("target", target.value || undefined);
  part("add-version").onclick = addVersion;
  version.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    addVersion();
  };
  part("add-spec").onclick = () => {
    addSpec(draft, "spec", "steps:\n  - kind: impute\n  - kind: standardize\n");
    show();
    part("specs").lastElementChild.querySelector("textarea").focus();
  };
  show();
  remember(form, `choices ${keyOf(dataset)}`);
  part("models").append(...Object.entries(modelForms).map(modelOptions));
  jobForm(form, keyOf(dataset), request);
}
