// Makes Mocha load each test file whatever becomes of the others.
"use strict";

const path = require("node:path");
const { inspect } = require("node:util");
const { ownFrames, root, selected, skip } = require("./report.cjs");

/**
 * @typedef {import("./mocha-reporter.cjs").Suite} Suite
 * @typedef {import("./report.cjs").Report} Report
 * @typedef {{files: string[], suite: Suite, options: {ui?: string}, ui: (name?: string) => void}} Mocha
 * @typedef {{loadFiles: (done?: () => void) => void, loadFilesAsync?: (options?: object) => Promise<void>}} Loading
 * @typedef {{prototype: Loading, Test: new (title: string, body: () => void) => object}} Library
 */

/**
 * Yields the files to load. Those that are not selected are among them, since any file may hold root hooks or set
 * up globals. In the meantime Mocha's list holds only that file.
 * @param {Mocha} mocha
 * @param {Report} report
 */
function* eachFile(mocha, report) {
  const { files } = mocha;
  // A process that a test file starts reports nothing.
  process.env.FATHOM_NESTED = "1";
  for (const given of files) {
    const file = path.resolve(given);
    if (!skip.includes(path.relative(root, file))) {
      mocha.files = [given];
      report.file("running", file);
      yield file;
      report.file("dropped", file);
    }
  }
  mocha.files = files;
}

/**
 * Takes out what a file declared before it threw. A failing test stands in for it, so that Mocha prints the error and fails.
 * @param {Library} library
 * @param {Mocha} mocha
 * @param {Report} report
 * @param {{file: string, error: unknown}} failure
 */
function recover(library, mocha, report, { file, error }) {
  /** @param {{file?: string}} declared */
  const isOther = (declared) => path.resolve(declared.file ?? "") !== file;
  mocha.suite.suites = mocha.suite.suites.filter(isOther);
  mocha.suite.tests = mocha.suite.tests.filter(isOther);
  // The interface still takes the describe() that threw to be open.
  mocha.ui(mocha.options.ui);
  if (!selected(file)) {
    return;
  }
  report.file("broken", file, ownFrames(inspect(error)));
  const standIn = new library.Test(`loading ${path.relative(root, file)}`, () => {
    throw error;
  });
  mocha.suite.addTest(Object.assign(standIn, { standsIn: true }));
}

/**
 * @param {Library} library
 * @param {Report} report
 * @param {() => boolean} nested reports whether a test is running a Mocha of its own
 */
function loadApart(library, report, nested) {
  const { loadFiles, loadFilesAsync } = library.prototype;

  /** @type {(this: Mocha, done?: () => void) => void} */
  library.prototype.loadFiles = function (done) {
    if (nested()) {
      return loadFiles.call(this, done);
    }
    for (const file of eachFile(this, report)) {
      try {
        loadFiles.call(this);
      } catch (error) {
        recover(library, this, report, { file, error });
      }
    }
    done?.();
  };

  if (!loadFilesAsync) {
    return;
  }
  /** @type {(this: Mocha, options?: object) => Promise<void>} */
  library.prototype.loadFilesAsync = async function (options) {
    if (nested()) {
      return loadFilesAsync.call(this, options);
    }
    for (const file of eachFile(this, report)) {
      try {
        await loadFilesAsync.call(this, options);
      } catch (error) {
        recover(library, this, report, { file, error });
      }
    }
  };
}

module.exports = { loadApart };
