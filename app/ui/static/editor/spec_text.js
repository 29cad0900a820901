// The spec's text is the one source of truth. Forms edit the values that it was parsed to, and rewrite it.

import { callJson } from "../core/api.js";
import { toYaml } from "./yaml.js";

export const parseSpec = async (text) => (await callJson("/ui/spec", { method: "POST", body: text })).spec;

/** Make `work` run one at a time, and once more if it was asked for meanwhile. */
export function oneAtATime(work) {
  let running, wanted;
  async function run() {
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = undefined;
    }
  }
  return () => ((wanted = true), (running ??= run()));
}

/** `onParsed` is called whenever `spec` or `problem` is new. While there is a problem, `spec` is undefined. */
export function specText(textarea, onParsed) {
  let parsedText;

  function settle(text, spec, problem) {
    parsedText = text;
    Object.assign(self, { spec, problem });
    onParsed();
  }

  const parse = oneAtATime(async () => {
    while (parsedText !== textarea.value || self.problem?.inDoubt) {
      const text = textarea.value;
      const outcome = await parseSpec(text).then(
        (spec) => [spec],
        (problem) => [undefined, problem],
      );
      if (text === textarea.value) return settle(text, ...outcome);
    }
  });

  const self = {
    parse,

    write(spec, replaced = textarea.value) {
      textarea.value = toYaml(spec, replaced);
      settle(textarea.value, spec);
    },

    /** Text that cannot be parsed is never overwritten. Gives whether the edit was made. */
    async edit(change) {
      if (parsedText !== textarea.value) await parse();
      if (self.spec) self.write(change(self.spec));
      return Boolean(self.spec);
    },
  };
  return self;
}
