// Narrows Jest to the files that Fathom selected.
"use strict";

const { selected } = require("./report.cjs");

/**
 * Jest 30 reads paths from the list, and earlier versions objects.
 * @param {string[]} files
 */
module.exports = async (files) => ({ filtered: files.filter(selected).flatMap((test) => [test, { test }]) });
