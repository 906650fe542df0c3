// Keeps the TAP of each file that node-tap runs, whichever reporter the command has.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { only, root, selected, skip } = require("./report.cjs");

/** Prepares node-tap's command. Its flags differ from version to version, and its variables much less. */
function attachCommand() {
  process.argv = process.argv.filter((arg) => !/^(--bail|-b|--watch|-w)$/.test(arg));
  process.argv.splice(2, 0, "--no-bail");
  if (only.length + skip.length > 0) {
    Object.assign(process.env, { TAP_ALLOW_INCOMPLETE_COVERAGE: "1", TAP_ALLOW_EMPTY_COVERAGE: "1" });
  }
}

/**
 * Copies what a test file prints into a report, after a line with the file's path.
 * @param {string} file
 */
function attachFile(file) {
  if (!selected(file)) {
    fs.writeSync(1, "TAP version 13\n1..0 # SKIP Fathom did not select it\n");
    process.exit(0);
  }
  process.env.FATHOM_NESTED = "1";
  const { writeSync } = fs; // Tests replace this with mocks.
  const name = `fathom-tap.${process.pid}-${process.hrtime.bigint()}`;
  const descriptor = fs.openSync(path.join(process.env.FATHOM_REPORTS ?? "", name), "a");
  writeSync(descriptor, `${path.relative(root, file)}\n`);
  const { write } = process.stdout;
  /** @type {(this: unknown, chunk: string, ...rest: unknown[]) => boolean} */
  function writeBoth(chunk, ...rest) {
    writeSync(descriptor, chunk);
    return Reflect.apply(write, this, [chunk, ...rest]);
  }
  Object.assign(process.stdout, { write: writeBoth });
  process.on("uncaughtExceptionMonitor", (error) => writeSync(descriptor, `${error?.stack}\n`));
}

module.exports = { attachCommand, attachFile };
