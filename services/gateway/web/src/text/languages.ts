// What the highlighter knows of each language. Every pattern also takes an unfinished token, so none scans twice.

export interface Language {
  comments: RegExp[];
  strings: RegExp[];
  keywords: string;
}

const slashes = [/\/\/.*/, /\/\*[\s\S]*?(?:\*\/|$)/];
const hash = /(?<![^\s])#.*/;
const double = /"(?:\\[\s\S]|[^"\\\n])*"?/;
const single = /(?<!\w)'(?:\\[\s\S]|[^'\\\n])*'?/;
const character = /'(?:\\.[^'\n]{0,8}|[^'\\\n])'/;
const triple = /"""[\s\S]*?(?:"""|$)/;
const flow = "break case continue default do else false for if return switch true while";
const objects = `${flow} abstract catch class const enum extends final finally implements interface new null private protected public static this throw try void`;

const python: Language = {
  comments: [/#.*/],
  strings: [
    /(?:\b[bfrt]{1,2})?(?:"""(?:\\[\s\S]|[^\\])*?(?:"""|\\?$)|'''(?:\\[\s\S]|[^\\])*?(?:'''|\\?$))/,
    /\b[bfrt]{1,2}'(?:\\[\s\S]|[^'\\\n])*'?/,
    double,
    single,
  ],
  keywords:
    "False None True and as assert async await break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass raise return self try while with yield",
};
const go: Language = {
  comments: slashes,
  strings: [double, character, /`[^`]*`?/],
  keywords:
    "break case chan const continue default defer else fallthrough false for func go goto if import interface iota map nil package range return select struct switch true type var",
};
const javascript: Language = {
  comments: slashes,
  strings: [double, single, /`(?:\\[\s\S]|[^`\\])*`?/, /(?<=[=(,:] ?)\/(?![*/>])(?:\\.|[^/\\\n]){1,200}\//],
  keywords: `${objects} as async await delete export from function import in instanceof let of readonly super type typeof undefined var yield`,
};
const java: Language = {
  comments: slashes,
  strings: [triple, double, character],
  keywords: `${objects} async await base bool boolean byte char double float foreach fun import in instanceof int internal is long namespace object override package readonly record sealed short string struct super synchronized throws using val var virtual when`,
};
const c: Language = {
  comments: slashes,
  strings: [double, character],
  keywords: `${objects} NULL auto bool char constexpr define delete double elif endif extern float goto ifdef ifndef include inline int long namespace nullptr operator override short signed sizeof struct template typedef typename union unsigned using virtual volatile`,
};
const rust: Language = {
  comments: slashes,
  strings: [/\bb?r#"[\s\S]*?(?:"#|$)/, /"(?:\\[\s\S]|[^"\\])*"?/, character],
  keywords:
    "Self as async await break const continue crate dyn else enum false fn for if impl in let loop match mod move mut pub ref return self static struct super trait true type unsafe use where while",
};
const php: Language = {
  comments: [...slashes, /#(?!\[).*/],
  strings: [double, single],
  keywords: `${objects} array as echo elseif fn foreach function instanceof match namespace parent readonly require self trait use yield`,
};
const ruby: Language = {
  comments: [hash],
  strings: [double, single],
  keywords:
    "and begin break case class def do else elsif end ensure false for if in include module next nil not or private raise require rescue return self super then true unless until when while yield",
};
const shell: Language = {
  comments: [hash],
  strings: [double, single],
  keywords: "case do done elif else esac export fi for function if in local return then while",
};
const sqlWords =
  "add alter and as by create delete drop from group having in index insert into join key limit not null on or order primary references select set table update values where";
const sql: Language = { comments: [/--.*/, ...slashes.slice(1)], strings: [single], keywords: `${sqlWords} ${sqlWords.toUpperCase()}` };
const proto: Language = {
  comments: slashes,
  strings: [double],
  keywords: "enum import map message oneof option optional package repeated reserved returns rpc service stream syntax",
};
const data: Language = { comments: [hash], strings: [double, single], keywords: "false null true" };
const markup: Language = { comments: [/<!--[\s\S]*?(?:-->|$)/], strings: [double], keywords: "" };
const styles: Language = { comments: slashes.slice(1), strings: [double, single], keywords: "important" };

const names: [Language, string][] = [
  [python, "py pyi python"],
  [go, "go"],
  [javascript, "js jsx mjs cjs ts tsx mts cts javascript typescript"],
  [java, "java cs csharp kt kts kotlin scala groovy gradle swift dart"],
  [c, "c h cc cpp cxx hh hpp m"],
  [rust, "rs rust"],
  [php, "php"],
  [ruby, "rb ruby rake gemspec gemfile"],
  [shell, "sh bash zsh shell makefile mk dockerfile"],
  [sql, "sql"],
  [proto, "proto protobuf"],
  [data, "json yaml yml toml ini cfg tf"],
  [markup, "html htm xml svg vue"],
  [styles, "css scss less"],
];

/** The language of a path, or of a name such as that of a Markdown fence. */
export function languageOf(pathOrName: string): Language | undefined {
  const name = pathOrName.split(/[./]/).at(-1)?.toLowerCase() ?? "";
  return names.find(([, known]) => known.split(" ").includes(name))?.[0];
}
