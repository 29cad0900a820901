// What people type, kept in the browser until they come back to it.

import { ROOT } from "./api.js";

const PREFIX = `featurizers ${ROOT} `;

/** Storage can be switched off, or hold anything. */
export function load(key) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key))?.value;
  } catch {
    return undefined;
  }
}

/** Whether it was kept. When storage is full, the oldest drafts make room. */
export function save(key, value) {
  try {
    const text = JSON.stringify({ at: Date.now(), value });
    if (store(key, text)) return true;
    const age = (each) => JSON.parse(localStorage.getItem(each)).at;
    const others = Object.keys(localStorage).filter(
      (each) => each.startsWith(PREFIX) && each !== PREFIX + key,
    );
    const room = others.reduce((sum, each) => sum + localStorage.getItem(each).length, 0);
    if (room < text.length) return false;
    return others
      .sort((one, other) => age(one) - age(other))
      .some((each) => (localStorage.removeItem(each), store(key, text)));
  } catch {
    return false;
  }
}

export const forget = (key) => save(key, null);

function store(key, text) {
  try {
    localStorage.setItem(PREFIX + key, text);
    return true;
  } catch {
    return false;
  }
}

/** Keep the named controls of a form as they were left. */
export function remember(form, key) {
  const controls = [...form.querySelectorAll("[name]:not([type=hidden])")];
  const id = (each) => (each.type === "checkbox" ? `${each.name} ${each.value}` : each.name);
  const property = (each) => (each.type === "checkbox" ? "checked" : "value");
  const kept = new Map(load(key) ?? []);
  for (const each of controls) {
    if (!kept.has(id(each))) continue;
    each[property(each)] = kept.get(id(each));
    if (each.selectedIndex < 0) each.selectedIndex = 0; // that choice is gone
  }
  form.addEventListener("input", ({ target }) => {
    if (controls.includes(target)) save(key, [...kept.set(id(target), target[property(target)])]);
  });
  showWhatIsSet(controls);
}

/** An option that changes the result must not stay out of sight. */
function showWhatIsSet(controls) {
  for (const each of controls) if (each.value) each.closest("details")?.setAttribute("open", "");
}
