// A reporter for Node's test runner, in the process of one test file.
"use strict";

const { inspect } = require("node:util");
const { Report } = require("./report.cjs");

/**
 * @typedef {object} Data
 * @property {string} name
 * @property {number} nesting
 * @property {string | boolean} [skip]
 * @property {string | boolean} [todo]
 * @property {{error?: {cause?: unknown}}} [details]
 */

/** @param {AsyncIterable<{type: string, data: Data}>} events */
module.exports = async function* reporter(events) {
  const report = new Report("node", process.env.FATHOM_EVENTS);
  const file = process.argv[1];
  /** @type {string[]} */
  const titles = [];
  for await (const { type, data } of events) {
    if (type === "test:start") {
      titles[data.nesting] = data.name;
    } else if (type === "test:pass" || type === "test:fail") {
      const error = data.details?.error;
      const output = error ? inspect(error.cause ?? error).replace(/\n +at .*\bnode:.*/g, "") : "";
      const outcome = type === "test:pass" ? "passed" : "failed";
      const state = data.skip !== undefined || data.todo !== undefined ? "skipped" : outcome;
      report.test(state, file, [...titles.slice(0, data.nesting), data.name], output);
      yield `${state}: ${data.name}\n`;
    }
  }
  report.file("dropped", file);
};
