// Writes test events for Fathom, and says which files it selected.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const { FATHOM_ROOT: root = "", FATHOM_REPORTS: reports = "", FATHOM_SUPPORT: support = "" } = process.env;

/** @type {{only: string[] | null, skip: string[] | null}} */
const selection = JSON.parse(fs.readFileSync(path.join(support, "selection.json"), "utf8"));
const only = selection.only ?? [];
const skip = selection.skip ?? [];

/** @param {string} file an absolute path */
function selected(file) {
  const name = path.relative(root, file);
  return !skip.includes(name) && (only.length === 0 || only.includes(name));
}

/** One file of events. Each is written at once, so that it outlives a crash. */
class Report {
  /**
   * @param {string} runner
   * @param {string} [destination] the file of another Report, to write on in
   */
  constructor(runner, destination) {
    this.runner = runner;
    this.destination = destination ?? path.join(reports, `fathom-events.${process.pid}-${process.hrtime.bigint()}`);
    /** @type {Map<string, number>} */
    this.seen = new Map();
  }

  /**
   * Reports a whole file.
   * @param {string} state
   * @param {string} file
   */
  file(state, file, output = "") {
    const name = path.relative(root, file);
    this.write({ state, id: name, path: name, output, group: true });
  }

  /**
   * Reports a test. Those with the same titles are numbered.
   * @param {string} state
   * @param {string} file
   * @param {string[]} titles
   */
  test(state, file, titles, output = "") {
    const name = path.relative(root, file);
    const id = `${name}::${titles.join(" > ")}`;
    const count = (this.seen.get(id) ?? 0) + 1;
    this.seen.set(id, count);
    this.write({ state, id: count > 1 ? `${id} #${count}` : id, path: name, output: output.slice(0, 8000) });
  }

  /** @param {object} event */
  write(event) {
    fs.appendFileSync(this.destination, `${JSON.stringify({ runner: this.runner, ...event })}\n`);
  }
}

module.exports = { Report, only, root, selected, skip, support };
