// Aliases, and the tags that guard them. A change names the move that the page showed, so a stale page changes nothing.

import { call, callJson, checkedName, go, ROOT } from "../core/api.js";
import { element, note, onSubmit, progressBar } from "../core/dom.js";
import { forget, remember } from "../core/drafts.js";

const asSeen = ({ version, move }) => ({ expected_version: version, expected_move: move });

/** What a move means for the model behind the alias. A version that cannot load must not block the way out. */
async function consequence(name, from, to) {
  const diff = await callJson(`/v1/featurizers/${name}@${to}/diff?against=${name}@${from}`).catch(() => null);
  if (!diff) return "The two versions could not be compared.";
  const features = diff.same_outputs
    ? "The features stay the same."
    : `The features change, so a model trained on version ${from} does not suit it.`;
  const otherInputs = diff.inputs.added.length || diff.inputs.changed.length;
  return features + (otherInputs ? " Callers may have to send other columns." : "");
}

async function question(name, alias, version, aliases) {
  if (Object.hasOwn(aliases, alias)) {
    const from = aliases[alias].version;
    return `Move ${name}@${alias} from version ${from} to version ${version}? ${await consequence(name, from, version)}`;
  }
  const others = Object.keys(aliases).length ? ` It has: ${Object.keys(aliases).join(", ")}.` : "";
  return `${name} has no alias “${alias}” yet.${others} Create it, pointing at version ${version}?`;
}

export function promote(form, { name, aliases }) {
  onSubmit(form, async (show) => {
    const alias = checkedName(form.elements.alias.value, "alias");
    const version = Number(form.elements.version.value);
    const current = Object.hasOwn(aliases, alias) ? aliases[alias] : { version: 0, move: 0 };
    const moves = current.version !== version;
    if (moves) {
      show(progressBar("Comparing the versions"));
      const asked = await question(name, alias, version, aliases);
      show();
      if (!confirm(asked)) return;
    }
    try {
      const json = { version, ...asSeen(current) };
      await call(`/v1/featurizers/${name}/aliases/${alias}`, { method: "PUT", json });
    } catch (error) {
      if (error.code !== "missing_tags") throw error;
      const link = element("a", { href: `${ROOT}/ui/featurizers/${name}@${version}#tags` }, "Set its tags.");
      const absent = error.errors.map((each) => each.detail).join(" ");
      return show(note("bad", `${alias} only moves to a version with its required tags. ${absent} `, link));
    }
    if (moves) await go();
    else show(note("good", `${name}@${alias} already points at version ${version}.`));
  });
}

export function requireTags(form, { route, alias }) {
  onSubmit(form, async () => {
    const keys = form.elements.required.value.split(/[\s,]+/).filter(Boolean);
    const lifted = alias.require_tags.filter((each) => !keys.includes(each));
    if (lifted.length && !confirm(`Let ${alias.alias} move to versions without: ${lifted.join(", ")}?`)) return;
    await call(route, { method: "PUT", json: { version: alias.version, require_tags: keys, ...asSeen(alias) } });
    await go();
  });
}

export function setTag(form, { version, tags }) {
  remember(form, `tag ${version}`);
  onSubmit(form, async () => {
    const [key, { value }] = [checkedName(form.elements.key.value, "tag"), form.elements.value];
    const replaces = Object.hasOwn(tags, key) && tags[key] !== value;
    if (replaces && !confirm(`Replace the tag ${key}, which is now “${tags[key]}”?`)) return;
    await call(`/v1/featurizers/${version}/tags/${key}`, { method: "PUT", json: { value } });
    forget(`tag ${version}`);
    form.reset();
    await go();
  });
}
