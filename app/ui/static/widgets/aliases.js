// A move names what the page showed, so a page that is out of date changes nothing.

import { call, checkedName, go } from "../core/api.js";
import { note, onSubmit } from "../core/dom.js";

export function promote(form, { name, aliases }) {
  onSubmit(form, async (show) => {
    const alias = checkedName(form.elements.alias.value, "alias");
    const version = Number(form.elements.version.value);
    const current = Object.hasOwn(aliases, alias) ? aliases[alias] : 0;
    const others = Object.keys(aliases).length ? ` It has: ${Object.keys(aliases).join(", ")}.` : "";
    const question = current
      ? `Move ${name}@${alias} from version ${current} to version ${version}?`
      : `${name} has no alias “${alias}” yet.${others} Create it, pointing at version ${version}?`;
    if (current !== version && !confirm(question)) return;
    const route = `/v1/featurizers/${name}/aliases/${alias}`;
    await call(route, { method: "PUT", json: { version, expected_version: current } });
    if (current === version) show(note("good", `${name}@${alias} already points at version ${version}.`));
    else await go();
  });
}
