// Prints what TypeScript's compiler says each call in a checkout leads to, as score.py reads it. Usage: oracle.cjs REPO
const { execFileSync } = require("node:child_process");
const path = require("node:path");
const ts = require("typescript");

const repo = process.argv[2];
const listed = execFileSync("git", ["-C", repo, "ls-files", "-z", "*.ts", "*.tsx"], { encoding: "utf8" });
const files = new Set(listed.split("\0").filter(Boolean).map((file) => path.join(repo, file)));

/**
 * @param {ts.Node} node
 * @returns {number}
 */
const lineOf = (node) => node.getSourceFile().getLineAndCharacterOfPosition(node.getStart()).line + 1;

/**
 * @param {ts.Node | undefined} node
 * @returns {boolean}
 */
function isFunctionLiteral(node) {
  if (node && (ts.isParenthesizedExpression(node) || ts.isAsExpression(node) || ts.isSatisfiesExpression(node))) {
    return isFunctionLiteral(node.expression);
  }
  return node !== undefined && (ts.isArrowFunction(node) || ts.isFunctionExpression(node));
}

/**
 * A function, a method or a class, or a name that is given a function literal or declared with a function type.
 * @param {ts.Declaration} d
 * @returns {boolean}
 */
function isCallable(d) {
  if (ts.isVariableDeclaration(d) || ts.isPropertyDeclaration(d) || ts.isPropertyAssignment(d)) {
    return isFunctionLiteral(d.initializer);
  }
  if (ts.isPropertySignature(d)) {
    return d.type !== undefined && ts.isFunctionTypeNode(d.type);
  }
  return ts.isFunctionLike(d) || ts.isClassLike(d);
}

/**
 * Returns what a node calls, if it calls anything or may read a getter.
 * @param {ts.Node} node
 * @returns {ts.Node | undefined}
 */
function calleeOf(node) {
  if (ts.isCallExpression(node) || ts.isNewExpression(node) || ts.isDecorator(node)) {
    return ts.isNonNullExpression(node.expression) ? node.expression.expression : node.expression;
  }
  if (ts.isJsxOpeningLikeElement(node)) {
    return /^[a-z][\w-]*$/.test(node.tagName.getText()) ? undefined : node.tagName;
  }
  return ts.isTaggedTemplateExpression(node) ? node.tag : undefined;
}

/**
 * @param {ts.TypeChecker} checker
 * @param {ts.Node} name
 * @returns {ts.Declaration[]}
 */
function declarationsOf(checker, name) {
  if (name.kind === ts.SyntaxKind.SuperKeyword && ts.isCallExpression(name.parent)) {
    const declaration = checker.getResolvedSignature(name.parent)?.declaration;
    return declaration ? [declaration] : [];
  }
  let symbol = checker.getSymbolAtLocation(name);
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) {
    symbol = checker.getAliasedSymbol(symbol);
  }
  return symbol?.declarations ?? [];
}

/**
 * Returns the function that a called variable holds, where its type says.
 * @param {ts.TypeChecker} checker
 * @param {ts.Node} node
 * @returns {ts.Declaration[]}
 */
function held(checker, node) {
  return ts.isCallExpression(node) ? (checker.getTypeAtLocation(node.expression).symbol?.declarations ?? []) : [];
}

/**
 * @param {ts.TypeChecker} checker
 * @param {ts.Node} node
 * @returns {void}
 */
function visit(checker, node) {
  const callee = calleeOf(node) ?? (ts.isPropertyAccessExpression(node) ? node : undefined);
  if (callee) {
    const name = ts.isPropertyAccessExpression(callee) ? callee.name : callee;
    const found = declarationsOf(checker, name).filter(callee === node ? ts.isGetAccessor : isCallable);
    const targets = (found.length > 0 ? found : held(checker, node))
      .filter((d) => files.has(d.getSourceFile().fileName))
      .map((d) => {
        const own = ts.getNameOfDeclaration(d) ?? (ts.isPropertyDeclaration(d.parent) ? d.parent.name : undefined);
        const spelled = own?.getText().replace(/['"]/g, "") ?? (ts.isConstructorDeclaration(d) ? "constructor" : "default");
        return [path.relative(repo, d.getSourceFile().fileName), lineOf(own ?? d), spelled];
      });
    if (callee !== node || found.length > 0) {
      const last = lineOf(name);
      const site = { path: path.relative(repo, node.getSourceFile().fileName), first: ts.isNewExpression(node) ? lineOf(node) : last, last };
      console.log(JSON.stringify({ ...site, name: name.getText().slice(0, 100), known: found.length > 0, targets }));
    }
  }
  ts.forEachChild(node, (child) => visit(checker, child));
}

// Each file is checked with the options of the nearest tsconfig.json.
/** @type {Map<string, string[]>} */
const projects = new Map();
for (const file of files) {
  const config = ts.findConfigFile(path.dirname(file), ts.sys.fileExists) ?? "";
  projects.set(config, [...(projects.get(config) ?? []), file]);
}
for (const [config, members] of projects) {
  const written = config.startsWith(repo) ? ts.readConfigFile(config, ts.sys.readFile).config : {};
  const { options } = ts.parseJsonConfigFileContent(written, ts.sys, path.dirname(config || `${repo}/_`));
  const program = ts.createProgram(members, { target: ts.ScriptTarget.ESNext, module: ts.ModuleKind.Preserve, jsx: ts.JsxEmit.Preserve, ...options, traceResolution: false });
  const checker = program.getTypeChecker();
  for (const file of members) {
    const source = program.getSourceFile(file);
    if (source) {
      visit(checker, source);
    }
  }
}
