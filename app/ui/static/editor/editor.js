// The pipeline editor. Each change is saved, the dataset is read with its options, and a preview is fitted.

import { callJson, go } from "../core/api.js";
import { attempt, element, fill, note, problemNote, showPart } from "../core/dom.js";
import { load, save } from "../core/drafts.js";
import { fitRequest, jobForm } from "../core/jobs.js";
import { columnTable, withoutColumn } from "./columns.js";
import { proposeCandidate } from "./evaluate.js";
import { schemaForm, showTargets } from "./fields.js";
import { oneAtATime, specText } from "./spec_text.js";
import { stepList } from "./steps.js";
import { isObject, same, withKey } from "./values.js";
import { toYaml } from "./yaml.js";

const PAUSE_MILLISECONDS = 300;
const UNDO_DEPTH = 10;

export function editor(root, start) {
  const part = (name) => root.querySelector(name.startsWith("#") ? name : `[data-${name}]`);
  const [textarea, target, preset, name] = ["#spec", "#target", "#preset", "#name"].map(part);
  const search = part("#preview").querySelector("input");
  const route = `/ui/datasets/${start.dataset}`;
  const key = `pipeline ${start.dataset} ${start.origin}`;
  // `suggested` are the steps that a preset last gave. While the spec has just those, it follows the preset.
  const fresh = { text: toYaml(start.spec), preset: start.preset, suggested: null };
  const isNew = !load(key);
  const draft = load(key) ?? { ...fresh, name: start.name, undo: [] };
  let reading = { columns: start.columns };
  let timer;

  const text = specText(textarea, show);
  const isFollowing = () => text.spec.steps === undefined || same(text.spec.steps, draft.suggested ?? false);

  function changed() {
    Object.assign(draft, { text: textarea.value, name: name.value });
    if (!save(key, draft))
      part("saved").textContent = "This browser cannot keep your changes. Copy the YAML before you leave.";
    part("undo").disabled = !draft.undo.length;
  }

  function refreshSoon() {
    changed();
    part("preview").ariaBusy = "true";
    part("busy").textContent = "Updating…";
    clearTimeout(timer);
    timer = setTimeout(() => settle().then(preview), PAUSE_MILLISECONDS);
  }

  function keepForUndo() {
    const { undo, name, ...state } = draft;
    draft.undo = [...undo, state].slice(-UNDO_DEPTH);
  }

  function restore(state) {
    Object.assign(draft, state);
    [textarea.value, preset.value] = [draft.text, draft.preset];
    if (!preset.value) draft.preset = preset.value = start.preset;
    refreshSoon();
    text.parse();
  }

  async function edit(change, undoable) {
    const made = await text.edit((spec) => (undoable && keepForUndo(), change(spec)));
    refreshSoon();
    return made;
  }

  /** An edit that does not make the steps the user's own, though it may take a column out of them. */
  const editColumns = (change) =>
    edit((spec) => {
      const edited = change(spec);
      if (isFollowing()) draft.suggested = edited.steps ?? null;
      else if (!same(edited.steps, spec.steps)) keepForUndo();
      return edited;
    });

  const setKey = (option, value) => edit((spec) => withKey(spec, option, value));
  const stepsOf = (spec) => (Array.isArray(spec.steps) ? [...spec.steps] : []);
  const withSteps = (spec, steps) => withKey(withKey(spec, "preset", undefined), "steps", steps);
  // A spec with neither would be fitted as `basic`, whatever the page shows.
  const withPreset = (spec, name) => withKey(withKey(spec, "steps", undefined), "preset", name);
  const editSteps = (change, undoable) =>
    edit((spec) => {
      const steps = stepsOf(spec);
      change(steps);
      return withSteps(spec, steps);
    }, undoable);

  const madeByFormulas = () =>
    stepsOf(text.spec).flatMap((step) => (isObject(step?.features) ? Object.keys(step.features) : []));
  const columnNames = () =>
    [...new Set([...reading.columns, ...madeByFormulas()])].filter((each) => each !== text.spec.target);
  const steps = stepList(root, start.kinds, editSteps, columnNames);
  const columns = columnTable(part("columns"), editColumns, () => settle());
  const forms = ["reading", "settings"].map((each) => {
    const form = schemaForm(start[`${each}Form`], setKey, columnNames);
    part(each).append(element("div", "card", form.element));
    return form;
  });

  function show() {
    const { spec, problem } = text;
    root.querySelectorAll("[data-forms]").forEach((each) => (each.disabled = !spec && !problem.inDoubt));
    fill(part("spec-status"), ...(problem ? [problemNote(problem)] : []));
    if (!spec) return;
    showTargets(target, reading.columns, spec.target, "none");
    [columns, ...forms].forEach((each) => each.show(spec));
    steps.show(stepsOf(spec));
    part("edited").hidden = isFollowing();
    part("columns").classList.toggle("own-steps", !isFollowing());
    part("following").textContent = isFollowing()
      ? `${start.presets[draft.preset]} The steps follow the label, the types and the reading options until you change them.`
      : "These are your own steps. They no longer follow the preset.";
  }

  /** Ask how the dataset reads now, unless nothing that bears on it has changed. */
  async function read() {
    const { steps, description, preset, ...options } = text.spec;
    const query = new URLSearchParams(location.search);
    query.set("preset", preset ?? draft.preset);
    const asked = JSON.stringify([options, `${query}`]);
    if (asked === reading.asked) return;
    try {
      const reply = await callJson(`${route}/reading?${query}`, { method: "POST", json: options });
      reading = { ...reply, asked };
      columns.replace(reply.html);
      fill(part("reading-status"));
      if (reply.inDoubt) part("reading").open = true;
    } catch (problem) {
      reading = { columns: reading.columns, problem };
      const aboutReading =
        !problem.errors.length ||
        problem.errors.some(
          (each) => !/^\/./.test(each.pointer ?? "") || forms[0].keys.includes(each.pointer.split("/")[1]),
        );
      fill(part("reading-status"), ...(aboutReading ? [problemNote(problem)] : []));
    }
  }

  /** Bring the spec up to date with all that has been typed and chosen. */
  const settle = oneAtATime(async () => {
    await text.parse();
    if (!text.spec) return;
    const [before, chosen] = [textarea.value, draft.preset];
    await read();
    if (before !== textarea.value || chosen !== draft.preset) return void settle();
    // The text is not rewritten under the cursor.
    const typing = document.activeElement === textarea;
    if (!reading.problem && isFollowing()) {
      const named = text.spec.preset ?? draft.preset;
      if (Object.hasOwn(start.presets, named)) draft.preset = preset.value = named;
      const wanted = reading.steps ? withSteps(text.spec, reading.steps) : withPreset(text.spec, named);
      if (!typing && !same(wanted, text.spec)) {
        draft.suggested = reading.steps;
        text.write(wanted);
        changed();
      }
    }
    show();
  });

  function showFaults(problem) {
    const faults = problem?.errors ?? [];
    forms.forEach((form) => form.mark(faults.map((each) => each.pointer?.split("/")[1])));
    return steps.showFaults(faults);
  }

  const preview = oneAtATime(async () => {
    const [body, wanted] = [textarea.value, search.value];
    const outcome = text.spec
      ? await callJson(`${route}/preview?${new URLSearchParams({ search: wanted })}`, {
          method: "POST",
          body,
        }).catch((problem) => ({ problem }))
      : {};
    if (body !== textarea.value || wanted !== search.value) return;
    const faulty = showFaults(outcome.problem);
    if (outcome.html) showPart(part("preview"), outcome.html);
    else if (same(text.spec?.steps, []))
      fill(part("preview"), note("warn", "There are no steps. Add one, or use the preset's."));
    else if (faulty.length)
      fill(part("preview"), note("warn", `No preview: see the error at step ${faulty.join(" and ")}.`));
    else
      fill(
        part("preview"),
        outcome.problem
          ? problemNote(outcome.problem)
          : note("warn", "No preview until the YAML can be read."),
      );
    part("preview").ariaBusy = null;
    const [width, link] = [outcome.width?.toLocaleString("en"), part("busy")];
    link.textContent = width
      ? `${width} feature${width === "1" ? "" : "s"}`
      : faulty.length
        ? `Error at step ${faulty[0]}`
        : "No preview";
    link.hash = faulty.length ? `step-${faulty[0]}` : "preview";
  });

  const followPreset = () =>
    edit((spec) => {
      Object.assign(draft, { preset: preset.value, suggested: null });
      return withPreset(spec, preset.value);
    }, true);

  textarea.addEventListener("input", refreshSoon);
  textarea.addEventListener("change", refreshSoon);
  search.addEventListener("input", refreshSoon);
  name.addEventListener("input", changed);
  target.onchange = ({ target: { value } }) =>
    editColumns((spec) => withKey(withoutColumn(spec, value), "target", value || undefined));
  preset.onchange = part("edited").firstElementChild.onclick = followPreset;
  part("undo").onclick = () => restore(draft.undo.pop());
  part("reset").onclick = () => (keepForUndo(), restore(fresh));
  part("evaluate").onclick = () =>
    attempt(part("fit"), async () => {
      await settle();
      if (!text.spec) throw text.problem;
      proposeCandidate(
        start.dataset,
        text.spec,
        [...forms[0].keys, "target", "ignore", "task"],
        isFollowing(),
      );
      await go(`/ui/evaluations/new?dataset=${start.dataset}`);
    });

  async function request() {
    await settle();
    // Without its reading, a spec that follows a preset may be out of date.
    if (text.spec && reading.problem && isFollowing()) throw reading.problem;
    return fitRequest(name.value, start.dataset, textarea.value);
  }

  name.value = draft.name;
  restore({});
  const linked = new URLSearchParams(location.search).get("target");
  if (linked && isNew) setKey("target", linked);
  settle();
  jobForm(part("fit"), key, request, { onFailure: showFaults });
}
