// A reporter for Jest.
"use strict";

const { Report } = require("./report.cjs");
const { leftOut } = require("./titles.cjs");

/**
 * @typedef {{status: string, ancestorTitles: string[], title: string, failureMessages: string[]}} Case
 * @typedef {{testResults: Case[], testExecError?: object, failureMessage?: string}} FileResult
 */

module.exports = class {
  report = new Report("jest");

  /** @param {{path: string}} file */
  onTestStart(file) {
    this.report.file("running", file.path);
  }

  /**
   * @param {{path: string}} file
   * @param {FileResult} result
   */
  onTestResult(file, result) {
    for (const test of result.testResults) {
      const state = test.status === "passed" || test.status === "failed" ? test.status : "skipped";
      if (state === "skipped" && leftOut(test.title)) {
        continue;
      }
      const output = test.failureMessages.join("\n").replace(/\n +at .*(\bnode:|\/node_modules\/).*/g, "");
      this.report.test(state, file.path, [...test.ancestorTitles, test.title], output);
    }
    this.report.file(result.testExecError ? "broken" : "dropped", file.path, result.failureMessage ?? "");
  }
};
