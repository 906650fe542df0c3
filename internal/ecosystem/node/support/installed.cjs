// Fails, and says why, unless the packages installed for this folder are those that requirements.json lists.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

/**
 * Returns the version of a package as Node would find it from here, or "".
 * @param {string} name
 * @returns {string}
 */
function installed(name) {
  for (let dir = process.cwd(); dir !== path.dirname(dir); dir = path.dirname(dir)) {
    const manifest = path.join(dir, "node_modules", name, "package.json");
    if (fs.existsSync(manifest)) {
      return JSON.parse(fs.readFileSync(manifest, "utf8")).version ?? "0.0.0";
    }
  }
  return "";
}

/**
 * Compares with the semver package that comes with npm, or else with the project's.
 * @param {string} version
 * @param {string} range
 */
function satisfies(version, range) {
  const npm = path.join(path.dirname(process.execPath), "../lib/node_modules/npm");
  try {
    const semver = require(require.resolve("semver", { paths: [npm, "/usr/share/nodejs", process.cwd()] }));
    return semver.satisfies(version, range, { includePrerelease: true });
  } catch {
    return version === range;
  }
}

/** @param {{name: string, version: string, optional: boolean, dropped: boolean}} wanted */
function fault({ name, version, optional, dropped }) {
  const found = installed(name);
  if (dropped) {
    return found && `${name} is still installed`;
  }
  if (!found) {
    return optional ? "" : `${name} is not installed`;
  }
  const linked = /^(workspace|file|link):/.test(version);
  return linked || satisfies(found, version) ? "" : `${name} is installed in version ${found}, not ${version}`;
}

const listed = fs.readFileSync(path.join(process.env.FATHOM_SUPPORT ?? "", "requirements.json"), "utf8");
const faults = JSON.parse(listed).map(fault).filter(Boolean);
if (faults.length > 0) {
  process.stderr.write(`${faults.join(", ")}\n`);
  process.exitCode = 1;
}
