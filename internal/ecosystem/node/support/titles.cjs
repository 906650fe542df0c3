// Narrows Jest and Vitest to the selected tests. They take one pattern for all files, before they have loaded any.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { only, root, selectedTitles } = require("./report.cjs");

/**
 * Returns a pattern for the selected tests' own titles, or "" to run their files whole. A title that its file does
 * not spell out may hold a random value.
 */
function titlePattern() {
  const patterns = [];
  for (const name of only.filter((file) => /\.[cm]?[jt]sx?$/.test(file))) {
    const file = path.join(root, name);
    const source = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
    const titles = selectedTitles(file).map((full) => full.replace(/^.* > /s, ""));
    /** @param {string} title */
    const spelledOut = (title) => title !== "" && ['"', "'", "`"].some((quote) => source.includes(`(${quote}${title}${quote},`));
    if (titles.length === 0 || !titles.every(spelledOut)) {
      return "";
    }
    patterns.push(...titles.map((title) => `${title.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`));
  }
  return patterns.join("|");
}

/** Returns the flags that narrow the command, unless it has a pattern of its own. */
function titleFlags() {
  const hasPattern = process.argv.some((arg) => /^(-t|--testNamePattern|--test-name-pattern)(=|$)/.test(arg));
  const pattern = hasPattern ? "" : titlePattern();
  process.env.FATHOM_TITLES = pattern;
  return pattern ? [`--testNamePattern=(?:${pattern})`] : [];
}

/**
 * Reports whether those flags leave out a test, which the runner then calls skipped.
 * @param {string} title
 */
function leftOut(title) {
  return !new RegExp(process.env.FATHOM_TITLES ?? "").test(title);
}

module.exports = { leftOut, titleFlags };
