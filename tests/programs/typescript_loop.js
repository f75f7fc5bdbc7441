// Runs Debian's TypeScript compiler on the same files again and again, and prints a line after each time.
// Usage: node typescript_loop.js [calls]
// With `calls` it instead prints, as JSON, every pair of caller and callee, by a copy of the compiler that
// notes each call. The names are those of Node's own stack traces.
'use strict';
const fs = require('fs');
const Module = require('module');

const LIBRARY = '/usr/share/nodejs/typescript/lib';
const COMPILER = `${LIBRARY}/typescript.js`;

function compileOnce(ts) {
  const options = {allowJs: true, checkJs: true, noEmit: true, types: [], lib: ['lib.es2020.d.ts']};
  const program = ts.createProgram([`${LIBRARY}/typescript.d.ts`, `${LIBRARY}/lib.webworker.d.ts`, __filename], options);
  return ts.getPreEmitDiagnostics(program).length + 1;
}

function withCallsNoted(ts) {
  const text = fs.readFileSync(COMPILER, 'utf8');
  const pieces = [];
  let copied = 0, functions = 0;
  const insert = (position, piece) => { pieces.push(text.slice(copied, position), piece); copied = position; };
  (function visit(node) {
    const body = ts.isFunctionLike(node) && node.body && ts.isBlock(node.body) ? node.body : null;
    if (body) insert(body.statements.pos, `const caller$ = calls$.enter(${++functions}); try {`);
    ts.forEachChild(node, visit);
    if (body) insert(body.end - 1, '\n} finally { calls$.leave(caller$); }');
  })(ts.createSourceFile(COMPILER, text, ts.ScriptTarget.Latest));
  insert(text.length, '');
  const copy = new Module(COMPILER);
  copy._compile(pieces.join(''), COMPILER);
  return copy.exports;
}

function printCalls(ts) {
  const names = ['compileOnce'], callees = [new Set()];
  const calls = globalThis.calls$ = {
    current: 0,
    leave(caller) { calls.current = caller; },
    enter(callee) {
      if (names[callee] === undefined) {
        const usual = Error.prepareStackTrace;
        Error.prepareStackTrace = (_, sites) => sites[1].getFunctionName();
        names[callee] = new Error().stack || '<anonymous>';
        Error.prepareStackTrace = usual;
        callees[callee] = new Set();
      }
      const caller = calls.current;
      callees[caller].add(callee);
      calls.current = callee;
      return caller;
    },
  };
  const noting = withCallsNoted(ts);
  // The first time fills caches, so takes other paths.
  compileOnce(noting);
  compileOnce(noting);
  console.log(JSON.stringify(callees.flatMap((set, caller) => [...set].map((callee) => [names[caller], names[callee]]))));
}

if (process.argv[2] === 'calls') {
  printCalls(require(COMPILER));
} else {
  for (const ts = require(COMPILER); ;) fs.writeSync(1, `${compileOnce(ts)}\n`);
}
